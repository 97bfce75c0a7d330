import json
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from samples import TOPICS, multilabel, noisy, separable
from stand_in_llm import by_topic, error

import fenlei
from fenlei import send_on
from fenlei.review import annotate

TEXTS, LABELS = noisy(200, seed=5, wrong=0.2)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.fenlei"
    fenlei.Classifier("linear").fit(*noisy(600, wrong=0.2)).save(path)
    return path


@pytest.fixture
def run(cli, llm, model):
    pl.DataFrame({"id": range(201), "text": [*TEXTS, None]}).write_csv("new.csv")
    llm.reply = dict(zip(TEXTS, LABELS, strict=True)).get

    def call(*arguments, data="new.csv", asking=True):
        options = llm.options if asking else ()
        result = cli("predict", model, data, *options, "--json", *arguments)
        return result, pl.DataFrame(result.json.get("predictions"), infer_schema_length=None)

    return call


def test_the_flagged_rows_are_sent_and_stay_flagged(run, llm):
    (_, own), (result, out) = run(asking=False), run()
    sent = own["review"] & own["text"].is_not_null()
    assert "answered_by" not in own and 0 < sent.sum() < 100
    assert sorted(llm.texts) == sorted(set(own.filter(sent)["text"]))
    assert out["answered_by"].to_list() == ["llm" if each else "model" for each in sent]
    assert out.filter(sent)["predicted"].to_list() == list(map(llm.reply, own.filter(sent)["text"]))
    assert out.drop("answered_by").filter(~sent).equals(own.filter(~sent))
    assert out["review"].equals(own["review"])
    assert result.json["llm"]["answered"] == sent.sum()
    assert run()[0].json["llm"]["asked"] == 0


@pytest.mark.parametrize("target", [0.8, 0.9999])
def test_a_share_is_the_least_sure_of_the_whole_stream(run, model, monkeypatch, target):
    """The hard rows come last. At the higher target nothing is promised, so all are flagged."""
    certainty = fenlei.load(model).predictor.answer(TEXTS).certainty
    texts = [TEXTS[at] for at in np.argsort(-certainty)]
    pl.DataFrame({"id": range(200), "text": texts}).write_csv("new.csv")
    monkeypatch.setattr(annotate, "_BATCH_ROWS", 17)
    with Path("new.csv").open() as piped:
        monkeypatch.setattr(sys, "stdin", piped)
        result, out = run("--llm-share", 0.3, "--target-accuracy", target, data="-")
    assert out["answered_by"].to_list() == ["model"] * 140 + ["llm"] * 60
    assert out["review"].tail(60).all() and out["reason"].tail(60).is_not_null().all()
    assert out["review"].all() == (target > 0.8)
    assert not (out["spot_check"] & out["review"]).any()
    assert "at most 60 requests" in result.err and "has risen" not in result.err


def test_equally_sure_rows_do_not_pass_the_share(run, llm):
    pl.DataFrame({"text": [TEXTS[0]] * 50}).write_csv("new.csv")
    assert (run("--llm-share", 0.1)[1]["answered_by"] == "llm").sum() == 5
    assert (run("--llm-share", 0)[1]["answered_by"] == "llm").sum() == 0
    assert len(llm.texts) == 1


def test_sending_every_row_is_said_first(run):
    assert "Every row is flagged, so every row is sent" in run("--target-accuracy", 0.9999)[0].err


def test_if_the_server_fails_the_models_answer_stands(run, llm, monkeypatch):
    monkeypatch.setattr(annotate, "_BATCH_ROWS", 50)
    llm.after(10, error(402, "Insufficient Balance"))
    (_, own), (result, out) = run(asking=False), run("--llm-share", 0.5)
    is_own = out["answered_by"] == "model"
    assert (~is_own).sum() == 10 and len(llm.texts) <= 14
    assert out.filter(is_own)["predicted"].equals(own.filter(is_own)["predicted"])
    assert "own answer stands for 90 rows" in result.json["notes"][-1]


def test_the_other_columns_follow_the_answer_given(run, llm):
    llm.reply = lambda text: "财经" if by_topic(text) != "美食" else "no idea"
    _, out = run("--llm-share", 1, "--only", "财经", "--probability", "财经", "--explain")
    assert out["confidence"].to_list() == pytest.approx(out["p_财经"].to_list())
    overruled = out.filter(pl.col("text").str.contains_any(TOPICS["体育"]))
    assert len(overruled) > 20 and not overruled["explanation"].list.len().sum()


def test_a_folder_is_done_again_where_the_server_failed(run, llm):
    Path("in").mkdir()
    for name, texts in (("a", TEXTS[:100]), ("b", TEXTS[100:])):
        pl.DataFrame({"text": texts}).write_csv(f"in/{name}.csv")
    usual, arguments = llm.reply, ("-o", "out", "--llm-share", 0.2)
    llm.after(25, error(402, "Insufficient Balance"))
    run(*arguments, data="in")
    llm.reply = usual
    result = run(*arguments, data="in")[0].json
    assert (result["reused"], result["written"], result["llm"]["asked"]) == (
        ["a.csv"],
        ["b.csv"],
        15,
    )
    assert (pl.read_csv("out/b.csv")["answered_by"] == "llm").sum() == 20


def test_answers_that_label_kept_are_used(run, cli, llm):
    Path("classes.txt").write_text("\n".join(reversed(TOPICS)), "utf-8")
    cli("label", "new.csv", "--codebook", "classes.txt", *llm.options, "-o", "labelled.csv")
    usage = run()[0].json["llm"]
    assert usage["asked"] == 0 < usage["kept"]


def test_the_sheet_is_read_back_as_any_other(run):
    run("-o", "out.csv")
    sheet = pl.read_csv("out.csv").head(200)
    checked = pl.when(pl.col("review") | pl.col("spot_check")).then(pl.Series(LABELS))
    sheet.with_columns(corrected=checked).write_csv("out.csv")
    data = fenlei.read("out.csv")
    assert data.text_columns == ["text"] and set(data.labels) == set(TOPICS)
    assert run(data="out.csv")[1]["answered_by"].len() == 200


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["--llm-share", 30], "from 0 to 1"), (["--cluster", "local"], "every worker")],
)
def test_bad_options_send_nothing(cli, run, llm, model, arguments, words):
    result = cli("predict", model, "new.csv", *llm.options, *arguments)
    assert result.code == 2 and words in result.err and not llm.bodies
    assert "needs both" in cli("predict", model, "new.csv", "--llm-share", 0.1).err


def test_levels_rules_and_ignored_text_in_python(llm, tmp_path):
    texts, labels = separable(150)
    paths = {"体育": "闲/体育", "美食": "闲/美食", "财经": "忙/财经"}
    rules = [{"contains": "足球", "class": "闲/体育"}]
    classifier = fenlei.Classifier("linear").fit(
        texts, list(map(paths.get, labels)), levels="/", rules=rules, ignore="签名.*"
    )
    llm.reply = lambda text: "财经"
    asking = {"llm": llm.url, "llm_model": "stand-in", "folder": tmp_path, "llm_share": 1}
    ruled, sent, blank = send_on(classifier, ["足球比赛", "火锅好吃签名张三", ""], **asking)
    assert [text.strip() for text in llm.texts] == ["火锅好吃"]
    assert [each["answered_by"] for each in (ruled, sent, blank)] == ["model", "llm", "model"]
    assert [(level["label"], level["review"]) for level in sent["levels"]] == [
        ("忙", True),
        ("财经", True),
    ]
    assert sent["levels"][0]["confidence"] < 0.5


def test_several_labels_and_a_failure_in_python(llm, tmp_path):
    texts, labels = multilabel()
    classifier = fenlei.Classifier("linear").fit(texts, labels)
    asking = {"llm": llm.url, "llm_model": "stand-in", "folder": tmp_path, "llm_share": 1}
    llm.reply = lambda text: json.dumps(list(TOPICS))
    assert set(send_on(classifier, texts[:1], **asking)[0]["predicted"]) == set(TOPICS)
    llm.reply = lambda text: error(401, "No key")
    with pytest.warns(UserWarning, match="wants a key"):
        (answer,) = send_on(classifier, texts[1:2], **asking)
    assert answer == classifier.classify(texts[1:2])[0] | {"answered_by": "model"}
