import re
from functools import partial

import numpy as np
import polars as pl
import pytest
import samples
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

import fenlei
from fenlei import FenleiError
from fenlei.data.class_tree import ClassTree, Node, parent_levels
from fenlei.reading.codebook import read_codebook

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
        above = np.array(level.names)[level.of_class].tolist()
        assert above == [">".join(label.split(">")[:depth]) for label in classes]


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("a,b,\nb,c,\nc,a,", "row 2.*circle"),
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


THREE_LEVELS = """一级分类,二级分类,三级分类,说明,承办部门
体育,球类,足球,射门,体育局
,,其他,,
,其他,其他,,
美食,主食,面条,,商务局
,其他,其他,,
财经,股市,基金,,
天气,降水,暴雨,,
"""


@pytest.fixture
def three_levels(tmp_path):
    (tmp_path / "levels.csv").write_text(THREE_LEVELS, "utf-8")
    return tmp_path / "levels.csv"


def test_a_codebook_may_have_a_column_for_each_level(three_levels, tmp_path):
    book = Workbook()
    for line in THREE_LEVELS.splitlines():
        book.active.append([cell or None for cell in line.split(",")])
    for cells in ("A2:A4", "B2:B3", "A5:A6"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "merged.xlsx")
    for tree in map(read_codebook, (three_levels, tmp_path / "merged.xlsx")):
        assert list(tree.descriptions)[:5] == [
            *("体育/球类/足球", "体育/球类/其他", "体育/其他/其他"),
            *("美食/主食/面条", "美食/其他/其他"),
        ]
        assert tree.find("足球").fields == {"承办部门": "体育局"}
        assert tree.present("球类 / 其他") == "体育/球类/其他"
        assert tree.find("其他") is None


def test_a_blank_level_takes_no_name_from_another_branch():
    rows = pl.DataFrame({"level 1": ["a", "d"], "level 2": ["b", None], "level 3": ["c", "e"]})
    with pytest.raises(FenleiError, match="level 2 is blank"):
        read_codebook(rows)


def test_a_child_may_be_named_like_its_parent():
    rows = pl.DataFrame({"class": ["投诉", "投诉", "建议"], "parent": [None, "投诉", "投诉"]})
    assert list(read_codebook(rows).descriptions) == ["投诉/投诉", "投诉/建议"]


def test_no_level_below_the_labels_is_scored_or_answered(three_levels, tmp_path):
    texts, labels = samples.separable(90)
    training = fenlei.train(fenlei.Dataset(texts, labels), "linear", codebook=three_levels)
    training.classifier.save(tmp_path / "m")
    model = fenlei.load(tmp_path / "m")
    assert sorted(model.classes_) == sorted([*WORDS, "天气"])
    assert training.evaluation.levels == []
    assert "levels" not in model.classify(texts[:1])[0]
    assert model.predictor.policy.tree.find("体育").description == "球类 其他 足球 射门"
    deeper = {"体育": "体育/球类/足球", "美食": "面条", "财经": "股市"}
    new, truth = samples.separable(30, 1)
    assert (
        fenlei.evaluate(model, fenlei.Dataset(new, list(map(deeper.get, truth)))).scores["accuracy"]
        == 1
    )


def test_labels_at_the_second_of_three_levels_give_two(three_levels):
    texts, labels = samples.separable(90)
    second = list(map({"体育": "球类", "美食": "美食/其他", "财经": "股市"}.get, labels))
    model = fenlei.Classifier("linear").fit(texts, second, codebook=three_levels)
    (answer,) = model.classify(["足球比赛冠军球队"])
    assert [level["label"] for level in answer["levels"]] == ["体育", "球类"]


def test_levels_and_several_labels_work_together(cli):
    paths = {"体育": "生活>体育", "美食": "生活>美食", "财经": "财经"}
    texts, labels = samples.multilabel(300)
    cells = [";".join(map(paths.get, own)) for own in labels]
    pl.DataFrame({"text": texts, "label": cells}).write_csv("rows.csv")
    options = ["--levels", ">", "--catch", "生活=0.9", "--model", "linear", "--json"]
    top, leaves = cli("train", "rows.csv", *options, "-o", "m.fenlei").json["levels"]
    assert top["accuracy"] >= leaves["accuracy"] > 0.9
    (answer,) = fenlei.load("m.fenlei").classify(["足球比赛冠军球队，火锅面条好吃餐厅"])
    assert [sorted(level["label"]) for level in answer["levels"]] == [["生活"], ["体育", "美食"]]
    assert cli("predict", "m.fenlei", "rows.csv", "-o", "out.parquet").code == 0
    for row in pl.read_parquet("out.parquet").iter_rows(named=True):
        assert set(row["level_1"]) == {label.split(">")[0] for label in row["predicted"]}


def test_an_identity_outlasts_a_name_that_passes_to_another_class(tmp_path):
    def tree(**ids):
        return ClassTree([Node((name,), ids=own) for name, own in ids.items()])

    texts, labels = samples.separable(60)
    before = tree(体育=("1",), 美食=("2",), 财经=("3",))
    fenlei.Classifier("linear").fit(texts, labels, codebook=before).save(tmp_path / "m")
    then = fenlei.load(tmp_path / "m").predictor.policy.tree
    now = tree(生活=("1", "2"), 体育=("3",))
    assert [now.present(label, then) for label in WORDS] == ["生活", "生活", "体育"]


def test_a_class_called_none_is_a_class_like_any_other():
    texts, labels = samples.separable(90)
    labels = ["None" if label == "财经" else label for label in labels]
    fit = partial(fenlei.Classifier("linear").fit, texts, labels)
    for mistyped in ({"rules": [{"contains": "球", "class": "体肓"}]}, {"catch": {"体肓": 0.9}}):
        with pytest.raises(FenleiError, match="no class '体肓'"):
            fit(**mistyped)
    model = fit(rules=[{"contains": "足球", "class": "None"}], catch={"None": 0.9})
    assert model.classify(["足球", "火锅好吃"], only="None")[0]["predicted"] == "None"
    with pytest.raises(FenleiError, match="no class '体肓'"):
        model.classify(texts, only="体肓")
    assert sorted(fenlei.pick(texts, [*labels[:-2], None, float("nan")])) == [88, 89]
