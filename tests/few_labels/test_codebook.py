"""Codebooks, and a first model from no labels."""

import io

import made_up
import polars as pl
import pytest

import fenlei
from fenlei import Dataset, FenleiError
from fenlei.reading.codebook import read_codebook

POOL, TEST = made_up.rows(600, 1)[0], made_up.rows(300, 2)
BOTH, NAMES = {"体育": "足球 比赛", "财经": ""}, {"体育": "", "财经": ""}


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("c.csv", "class,description\n体育,足球 比赛\n财经,\n", BOTH),
        ("c.csv", "说明,类别,备注\n足球 比赛,体育,新闻\n,财经,新闻\n,,\n", BOTH),
        ("c.tsv", "Class\tDescription\n体育\t足球 比赛\n财经\t\n", BOTH),
        ("c.jsonl", '{"class": "体育", "description": "足球 比赛"}\n{"class": "财经"}\n', BOTH),
        ("c.txt", "体育\n财经\n", NAMES),
        ("c.csv", "体育\n财经\n", NAMES),
        ("c.csv", "class\n体育\n财经\n", NAMES),
        ("c.txt", "类别\n体育\n\n财经\n", NAMES),
        ("c.txt", "lost card\nnew card\nfees\n", {"lost card": "", "new card": "", "fees": ""}),
    ],
)
def test_a_codebook_is_read(name, content, expected, tmp_path):
    (tmp_path / name).write_text(content, "utf-8")
    assert read_codebook(tmp_path / name).descriptions == expected


@pytest.mark.parametrize(
    "given", [list(NAMES), dict.fromkeys(NAMES), pl.DataFrame({"class": list(NAMES)})]
)
def test_python_values_are_codebooks_too(given):
    assert read_codebook(given).descriptions == NAMES


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("class,description\na,x\n,y\nb,z\n", "Row 3 .* has no class"),
        ("class,description\na,x\nb,y\na,z\n", "Row 4 .* 'a' again"),
        ("name,meaning\na,x\nb,y\n", "no column `class`"),
        ("class,description\n", "names no class"),
    ],
)
def test_a_bad_codebook_is_refused_by_row(content, cause, tmp_path):
    (tmp_path / "c.csv").write_text(content)
    with pytest.raises(FenleiError, match=cause):
        read_codebook(tmp_path / "c.csv")


def test_a_first_model_needs_no_label_and_flags_every_row(tmp_path):
    fenlei.Classifier().fit([], [], unlabelled=POOL, codebook=made_up.codebook()).save(
        tmp_path / "m"
    )
    first = fenlei.load(tmp_path / "m")
    assert first.score(*TEST) > 0.9
    assert all(answer["review"] for answer in first.classify(TEST[0], target_accuracy=0.5))
    assert (first.calibrated_, first.describe()["scores"]) == (False, {})


def test_vectors_start_from_names_that_no_text_has(tmp_path):
    listed, table = made_up.vectors()
    names = dict(zip(made_up.CLASSES, ["龘靐", "齉爩", "鱻麤"], strict=True))
    with pytest.raises(FenleiError, match="no word of the classes' names"):
        fenlei.Classifier().fit([], [], unlabelled=POOL, codebook=names)
    rows = [*range(len(listed)), 0, 60, 120]
    path = made_up.write_text(tmp_path / "v.txt", listed + list(names.values()), table[rows])
    first = fenlei.Classifier("auto", {"vectors": path}).fit(
        [], [], unlabelled=POOL, codebook=names
    )
    assert first.score(*TEST) > 0.9


@pytest.mark.parametrize("label", [{}, {"label": [None] * len(POOL)}])
def test_the_command_trains_predicts_and_evaluates_with_no_labels(label, cli, tmp_path):
    pl.DataFrame({"text": POOL} | label).write_csv(tmp_path / "texts.csv")
    pl.DataFrame({"text": TEST[0], "label": TEST[1]}).write_csv(tmp_path / "test.csv")
    classes = pl.DataFrame(list(made_up.codebook().items()), ["类别", "说明"], orient="row")
    classes.write_csv(tmp_path / "classes.csv")
    ran = cli("train", "texts.csv", "--codebook", "classes.csv", "--json")
    assert (ran.json["scores"], ran.json["classes"]) == ({}, made_up.CLASSES)
    assert "flags every row" in ran.err
    assert cli("predict", "texts.fenlei", "texts.csv", "-o", "out.csv").code == 0
    assert pl.read_csv(tmp_path / "out.csv")["review"].all()
    assert cli("evaluate", "texts.fenlei", "test.csv", "--json").json["scores"]["accuracy"] > 0.9
    assert "east" in cli("inspect", "texts.fenlei").out
    assert (
        "accuracy"
        in cli("train", "texts.csv", "--codebook", "classes.csv", "--test", "test.csv").out
    )


def test_descriptions_count_beside_labels():
    described = dict(zip(made_up.CLASSES, map("，".join, made_up.words()), strict=False))
    few = made_up.rows(60)
    with_codebook = fenlei.Classifier().fit(*few, codebook=described).score(*TEST)
    assert with_codebook > fenlei.Classifier().fit(*few).score(*TEST) + 0.02


def test_classes_on_only_one_side_are_named(tmp_path):
    training = fenlei.train(Dataset(*made_up.rows(30)), codebook=["east", "north", "west"], folds=2)
    training.save_report(tmp_path / "report.html")
    assert training.classifier.classes_.tolist() == [*made_up.CLASSES, "west"]
    assert "These labels are not in the codebook: south." in training.notes
    assert any("no labelled row" in note and "west" in note for note in training.notes)


@pytest.mark.parametrize(
    ("model", "texts", "cause"), [("linear", POOL, "needs labelled"), ("auto", [], "too few")]
)
def test_what_a_first_model_lacks_is_said(model, texts, cause):
    with pytest.raises(FenleiError, match=cause):
        fenlei.Classifier(model).fit([], [], unlabelled=texts, codebook=made_up.codebook())


@pytest.mark.parametrize("table", ["class,description\n甲,一\n乙,二", "甲\n乙"])
def test_the_fences_of_a_pasted_table_are_no_classes(table, tmp_path):
    (tmp_path / "c.txt").write_text(f"```csv\n{table}\n```\n", "utf-8")
    assert list(read_codebook(tmp_path / "c.txt").descriptions) == ["甲", "乙"]


@pytest.mark.parametrize("command", ["train", "pick"])
def test_a_codebook_may_come_through_a_pipe(command, cli, monkeypatch):
    lines = "".join(f"{name},{words}\n" for name, words in made_up.codebook().items())
    piped = io.BytesIO(f"class,description\n{lines}".encode())
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(piped))
    pl.DataFrame({"text": made_up.rows(200)[0]}).write_csv("texts.csv")
    assert cli(command, "texts.csv", "--codebook", "-").code == 0
