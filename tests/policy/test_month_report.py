"""The month's tally, its printable sheet, and what comes out beside each prediction."""

import random
import re
import zipfile
from collections import Counter
from datetime import date
from pathlib import Path

import excel_rules
import openpyxl
import polars as pl
import pytest
import samples

import fenlei
from fenlei.data.examples import Examples
from fenlei.evaluation.checks.shortcuts import suspect_pattern
from fenlei.review.own_columns import take_apart

TEXTS, LABELS = samples.separable(150)


@pytest.fixture(scope="module")
def model():
    return fenlei.Classifier("bayes").fit(TEXTS, LABELS)


@pytest.fixture
def months(cli, model):
    """February has 60 rows, and March 90 with ten more on one matter."""
    model.save("m.fenlei")
    texts = samples.separable(150, 1)[0] + samples.FUMES
    days = [date(2026, 2 + (row >= 60), 1 + row % 28) for row in range(160)]
    districts = [["东区", "=西区", None][row % 7 % 3] for row in range(160)]
    pl.DataFrame({"内容": texts, "日期": days, "区县": districts}).write_csv("new.csv")


def test_the_tally_is_that_of_the_sheet_which_is_handed_over(cli, months):
    cli("predict", "m.fenlei", "new.csv", "-o", "out.csv")
    sheet = pl.read_csv("out.csv", infer_schema=False)
    # Another model gave some of its answers, and a person corrected others.
    sheet[70, "predicted"] = sheet[71, "predicted"] = "财经"
    sheet[72, "corrected"], sheet[73, "corrected"] = "其他", "体育"
    sheet.write_csv("out.csv")
    final = sheet["corrected"].fill_null(sheet["predicted"]).to_list()
    before, last = cli("trends", "m.fenlei", "out.csv", "--by", "区县", "--json").json["periods"]
    assert (before["tally"], last["tally"]) == (Counter(final[:60]), Counter(final[60:]))
    assert last["shares"]["其他"] == 0.01 and before["change"] is None
    assert last["change"]["体育"] == final[60:].count("体育") - final[:60].count("体育")
    east = [label for row, label in enumerate(final) if row >= 60 and row % 7 % 3 == 0]
    assert last["by"]["东区"] == Counter(east)
    assert sum(map(Counter, last["by"].values()), Counter()) == last["tally"]
    assert list(range(150, 160)) in [each["rows"] for each in last["recurring"]]
    assert "--by" in cli("trends", "m.fenlei", "out.csv", "--by", "街道").err


def test_the_first_sheet_can_be_printed_and_quotes_no_text(cli, months):
    found = cli("trends", "m.fenlei", "new.csv", "--by", "区县", "-o", "r.xlsx", "--json").json
    assert excel_rules.faults(Path("r.xlsx").read_bytes(), "xlsx") == []
    book = openpyxl.load_workbook("r.xlsx")
    page = book.worksheets[0]
    assert page.sheet_properties.pageSetUpPr.fitToPage and page.print_area
    rows = [[cell for cell in row if cell is not None] for row in page.values]
    before, last = (each["tally"]["体育"] for each in found["periods"])
    assert ["体育", last, last / 100, before, last - before] in [row[:5] for row in rows]
    assert any("魅力之城" in row[0] and row[1:2] == [10] for row in rows if row)
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    assert {cell.data_type for cell in cells if cell.value == "=西区"} == {"s"}
    assert not any(text in str(cell.value) for cell in cells for text in samples.FUMES)
    with zipfile.ZipFile("r.xlsx") as archive:
        charts = [archive.read(name) for name in archive.namelist() if "charts/chart" in name]
    assert b"barChart" in charts[0] and b"lineChart" in charts[1]


def test_a_topic_with_no_frequent_phrase_is_new(model):
    rng = random.Random(0)
    words = [f"{a}{b}" for a in ("pipe", "drain", "sewer", "tap") for b in "abcdefghijklmnop"]
    new = [" ".join(rng.sample(words, 4)) for _ in range(50)]
    before, now = (samples.separable(400, seed)[0] for seed in (1, 2))
    frames = [pl.DataFrame({"text": texts}) for texts in (before, new + now)]
    first, second = fenlei.trends(model, frames).periods
    rows = {row for each in second.recurring if each.is_new for row in each.rows}
    assert len(rows & set(range(50))) > 0.8 * max(len(rows), 50)
    assert not any(each.is_new for each in first.recurring)


DEPARTMENTS = {"体育": "文体局", "美食": "市场监管局", "财经": None}


@pytest.fixture
def routing(cli):
    pl.DataFrame({"内容": TEXTS, "类别": LABELS}).write_csv("old.csv")
    book = {"类别": list(DEPARTMENTS), "承办部门": list(DEPARTMENTS.values()), "review": "每周"}
    pl.DataFrame(book).write_csv("classes.csv")
    fenlei.train("old.csv", "bayes", codebook="classes.csv").classifier.save("m.fenlei")


def test_a_codebooks_other_columns_come_out_beside_each_prediction(cli, routing):
    model = fenlei.load("m.fenlei")
    for answers in (model.classify([*TEXTS[:3], ""]), model.classify([*TEXTS[:3], ""], top=2)):
        assert [each["承办部门"] for each in answers] == [*DEPARTMENTS.values(), None]
        assert (answers[0]["review"], answers[0]["review_original"]) == (False, "每周")
    pl.DataFrame({"内容": TEXTS}).write_csv("new.csv")
    cli("predict", "m.fenlei", "new.csv", "-o", "out.xlsx", "--lang", "zh")
    header, *rows = openpyxl.load_workbook("out.xlsx").active.values
    assert [row[header.index("承办部门")] for row in rows] == list(map(DEPARTMENTS.get, LABELS))
    (period,) = fenlei.trends(model, "out.xlsx", by="承办部门").periods
    assert period.by == {"文体局": {"体育": 50}, "市场监管局": {"美食": 50}, "": {"财经": 50}}


def test_the_department_is_not_read_back_as_a_label(cli, routing):
    pl.DataFrame({"内容": samples.separable(60, 1)[0], "承办部门": "待定"}).write_csv("new.csv")
    cli("predict", "m.fenlei", "new.csv", "-o", "out.csv")
    sheet = pl.read_csv("out.csv", infer_schema=False)
    sheet[0, "corrected"], sheet[3, "承办部门"] = "美食", "教育局"
    sheet.write_csv("out.csv")
    assert fenlei.read("out.csv").labels == ["美食"]
    assert take_apart(sheet).frame.equals(pl.read_csv("new.csv"))


def test_several_classes_have_their_parents_departments_once_each():
    texts, labels = samples.multilabel(90)
    book = {"class": ["生活", *samples.TOPICS], "parent": [None, "生活", "生活", None]}
    book["to"] = ["街道", None, None, "金融办"]
    model = fenlei.Classifier("linear").fit(texts, labels, codebook=pl.DataFrame(book))
    for own, answer in zip(labels, model.classify(texts), strict=True):
        assert sorted(answer["to"]) == sorted({"金融办" if n == "财经" else "街道" for n in own})


@pytest.mark.parametrize("columns", [["渠道", "内容"], ["内容", "渠道"]])
def test_a_column_that_was_asked_for_is_no_shortcut_but_a_signature_is(columns):
    rng, (texts, labels) = random.Random(0), samples.noisy(300, wrong=0.5)
    channels = dict(zip(samples.TOPICS, ["热线电话", "web form", "微信"], strict=True))
    own = [channels[label if rng.random() < 0.9 else "体育"] for label in labels]
    agents = dict(zip(samples.TOPICS, "甲乙丙", strict=True))
    signed = [f"{t}。接线员：{agents[label]}" for t, label in zip(texts, labels, strict=True)]

    def suspect(texts, **options):
        data = fenlei.read(pl.DataFrame({"内容": texts, "渠道": own, "类别": labels}), **options)
        return suspect_pattern(Examples.of(data), data.categories), data.texts[0]

    assert suspect([f"{a} {b}" for a, b in zip(own, texts, strict=True)], text="内容")[0]
    assert suspect(texts, text=columns)[0] is None
    pattern, text = suspect(signed, text=columns)
    assert "接线员" in re.search(pattern, text)[0]
