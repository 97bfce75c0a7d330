import json
import sys
from pathlib import Path

import polars as pl
import pytest
from samples import multilabel, noisy

import fenlei

TEXTS, LABELS = noisy(200, seed=5, wrong=0.2)
# Right but for every twentieth row.
THEIRS = [label if row % 20 else LABELS[row + 1] for row, label in enumerate(LABELS)]
FRAME = pl.DataFrame({"text": TEXTS, "label": LABELS, "bert": THEIRS})


@pytest.fixture(scope="module")
def classifier():
    return fenlei.Classifier("linear").fit(*noisy(600, wrong=0.2))


def test_the_hybrid_is_what_sending_on_gives(classifier, llm, tmp_path):
    evaluation = fenlei.evaluate(classifier, FRAME, against_column="bert")
    against, llm.reply = evaluation.to_dict()["against"], dict(zip(TEXTS, THEIRS, strict=True)).get
    hybrid = {each["share"]: each["accuracy"] for each in against["hybrid"]}
    assert (against["old"], against["rows"], against["verdict"]) == (0.95, 200, "worse")
    assert (hybrid[0], hybrid[1]) == (evaluation.scores["accuracy"], 0.95)
    assert hybrid[0.3] > 0.95
    for share in (0.1, 0.3):
        asking = {"llm": llm.url, "llm_model": "bert", "llm_share": share, "folder": tmp_path}
        given = [each["predicted"] for each in fenlei.send_on(classifier, TEXTS, **asking)]
        assert (pl.Series(given) == FRAME["label"]).mean() == pytest.approx(hybrid[share])


def test_on_the_command_line_rows_stay_paired_across_files(classifier, cli, monkeypatch):
    classifier.save("model.fenlei")
    gap = pl.DataFrame({"text": [None, "没有标签"], "label": ["体育", None], "bert": ["美食"] * 2})
    pl.concat([gap, FRAME[:80]]).write_csv("a.csv")
    FRAME[80:].write_ndjson("b.jsonl")
    command = "evaluate", "model.fenlei", "--against-column", "bert"
    assert cli(*command, "a.csv", "b.jsonl", "--json").json["against"]["old"] == 0.95
    with Path("a.csv").open() as piped:
        monkeypatch.setattr(sys, "stdin", piped)
        result = cli(*command, "-", "-o", "differ.csv")
    assert result.code == 0 and "share sent on" in result.out and "100%" in result.out
    assert pl.read_csv("differ.csv").columns == ["row", "text", "label", "old", "new"]


def test_a_blank_is_left_out_and_a_strange_name_is_wrong(classifier):
    theirs = [None] * 100 + ["体育, 美食", "other"] + [f" {label} " for label in LABELS[102:]]
    theirs = [each and each.replace("体", "體") for each in theirs]
    frame = FRAME.with_columns(bert=pl.Series(theirs))
    for data, column in ((frame, "bert"), (fenlei.Dataset(TEXTS, LABELS), theirs)):
        evaluation = fenlei.evaluate(classifier, data, against_column=column)
        assert (evaluation.against.rows, evaluation.against.old) == (100, 0.98)
        assert "100 scored rows are blank" in str(evaluation.notes)
        assert "2 of the column's answers" in str(evaluation.notes)


@pytest.mark.parametrize("written", [json.dumps, "、".join])
def test_several_labels(written):
    texts, labels = multilabel(60, seed=1)
    theirs = [written(own if row % 10 else [*own, "其他"]) for row, own in enumerate(labels)]
    frame = pl.DataFrame({"text": texts, "label": labels, "bert": theirs})
    classifier = fenlei.Classifier("linear").fit(*multilabel())
    assert fenlei.evaluate(classifier, frame, against_column="bert").against.old == 0.9


@pytest.mark.parametrize(
    ("data", "column", "words"),
    [
        (FRAME, "brt", "bert"),
        (FRAME, "label", "true labels"),
        (FRAME, "text", "No scored row"),
        (fenlei.Dataset(TEXTS, LABELS), "bert", "no columns"),
        (fenlei.Dataset(TEXTS, LABELS), THEIRS[1:], "199"),
    ],
)
def test_a_wrong_column_is_named(classifier, data, column, words):
    with pytest.raises(fenlei.FenleiError, match=words):
        fenlei.evaluate(classifier, data, against_column=column)
