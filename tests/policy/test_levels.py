import re

import numpy as np
import polars as pl
import pytest
import samples
from hypothesis import given
from hypothesis import strategies as st

import fenlei
from fenlei import FenleiError
from fenlei.data.levels import parent_levels

WORDS = samples.TOPICS
TOPICS = {
    "体育/足球": WORDS["体育"][:6],
    "体育/跑步": WORDS["体育"][1:7],
    "美食/主食": WORDS["美食"],
    "财经": WORDS["财经"],
}


def frame(rows=400, seed=0):
    texts, labels = samples.separable(rows, seed, TOPICS)
    top, leaf = zip(*((*label.split("/"), None)[:2] for label in labels), strict=True)
    return pl.DataFrame({"内容": texts, "大类": top, "小类": leaf})


@pytest.fixture(scope="module")
def training():
    return fenlei.train(fenlei.read(frame(), label=["大类", "小类"]), "linear")


def test_two_columns_a_separator_and_a_codebook_give_the_same_model(training, tmp_path):
    texts, labels = samples.separable(400, 0, TOPICS)
    codebook = tmp_path / "classes.csv"
    codebook.write_text("类别,上级\n体育,\n足球,体育\n跑步,体育\n主食,美食\n财经,\n", "utf-8")
    leaves = [label.split("/")[-1] for label in labels]
    expected = training.classifier.classify(texts[:20])
    by_separator = fenlei.Classifier("linear").fit(texts, labels, levels="/")
    assert by_separator.classify(texts[:20]) == expected
    assert (
        fenlei.Classifier("linear").fit(texts, leaves, codebook=codebook).classify(texts[:20])
        == expected
    )


def test_a_row_whose_child_is_unsure_gets_a_sure_parent(training):
    (answer,) = training.classifier.classify(["今天比赛冠军球队教练大家我们"], 0.95)
    parent, child = answer["levels"]
    assert answer["predicted"] == f"{parent['label']}/{child['label']}"
    assert (parent["label"], parent["review"], child["review"]) == ("体育", False, True)
    assert parent["confidence"] > 0.95 > 0.8 > child["confidence"]
    top, leaves = training.evaluation.levels
    assert (top.accuracy, leaves.accuracy) == (1, training.scores["accuracy"])
    assert top.answered > leaves.answered


def test_the_whole_loop_in_sheets(cli, tmp_path):
    frame().write_csv("old.csv")
    new = frame(200, 1)
    new.write_csv("test.csv")
    new[["内容"]].write_csv("new.csv")
    options = ["--label", "大类", "--label", "小类", "--model", "linear", "--json"]
    assert len(cli("train", "old.csv", *options, "-o", "m.fenlei").json["levels"]) == 2
    assert "Level by level" in (tmp_path / "m.html").read_text("utf-8")
    assert cli("evaluate", "m.fenlei", "test.csv", "--json").json["levels"][0]["accuracy"] == 1
    assert cli("predict", "m.fenlei", "new.csv", "-o", "out.csv").code == 0
    sheet = pl.read_csv("out.csv")
    assert sheet["level_1"].to_list() == new["大类"].to_list()
    assert sheet.filter(pl.col("level_1") == "财经")["level_2"].count() == 0
    # People type the child's name alone.
    sheet.with_columns(corrected=new["小类"].fill_null("财经")).write_csv("out.csv")
    again = cli("train", "old.csv", "out.csv", *options, "--no-report").json
    assert (again["rows"], again["classes"]) == (600, sorted(TOPICS))


def test_a_blank_parent_is_filled_only_where_its_child_shows_it():
    rows = pl.DataFrame(
        {"text": list("abcd"), "top": ["x/y", None, "z", None], "leaf": ["p", "p", "q", "r"]}
    )
    assert fenlei.read(rows[:3], text="text", label=["top", "leaf"]).labels == [
        "x／y/p",
        "x／y/p",
        "z/q",
    ]
    with pytest.raises(FenleiError, match="row 4"):
        fenlei.read(rows, text="text", label=["top", "leaf"])


@given(st.lists(st.lists(st.sampled_from("abc"), min_size=1, max_size=4).map(">".join), min_size=1))
def test_a_child_never_contradicts_its_parent(classes):
    for depth, level in enumerate(parent_levels(classes, ">"), 1):
        above = np.array(level.paths)[level.of_class].tolist()
        assert above == [">".join(label.split(">")[:depth]) for label in classes]


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("a,b,\nb,c,\nc,a,", "row 2.*circle"),
        ("a,a,", "row 2.*circle"),
        ("a,,x\nb,,x", "row 3.*'x' is also in row 2"),
        ("a,,b\nb,,", "row 2.*'b' is also in row 3"),
        ("a,,\n,a,", "3"),
    ],
)
def test_a_bad_codebook_stops_before_any_work(cli, tmp_path, rows, words):
    (tmp_path / "c.csv").write_text(f"class,parent,formerly\n{rows}\n")
    ran = cli("train", samples.TICKETS, "--codebook", "c.csv")
    assert ran.code == 2
    assert re.search(words, ran.err)
    assert "Read" not in ran.err


def test_an_old_sheet_cannot_revive_a_retired_class(cli, tmp_path):
    texts, labels = samples.separable(90)
    fenlei.Classifier("linear").fit(texts, labels).save("old.fenlei")
    new, truth = samples.separable(60, 1)
    pl.DataFrame({"text": new}).write_csv("new.csv")
    cli("predict", "old.fenlei", "new.csv", "-o", "sheet.csv")
    pl.read_csv("sheet.csv").with_columns(corrected=pl.Series(truth)).write_csv("sheet.csv")
    today = {"体育": "生活", "美食": "生活", "财经": "经济"}
    pl.DataFrame({"text": texts, "label": list(map(today.get, labels))}).write_csv("base.csv")
    (tmp_path / "c.csv").write_text("类别,原名\n生活,体育、美食\n经济,财经\n", "utf-8")
    made = cli(
        "train",
        "base.csv",
        "sheet.csv",
        "--codebook",
        "c.csv",
        "--model",
        "linear",
        "-o",
        "m.fenlei",
        "--json",
    ).json
    assert (made["rows"], made["classes"]) == (150, ["生活", "经济"])
    pl.DataFrame(dict(zip(["text", "label"], samples.separable(60, 2), strict=True))).write_csv(
        "t.csv"
    )
    scored = cli("evaluate", "m.fenlei", "t.csv", "--against", "old.fenlei", "--json").json
    assert (scored["scores"]["accuracy"], scored["against"]["changed"]) == (1, 0)
