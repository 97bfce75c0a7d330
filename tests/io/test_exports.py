"""Files in the shapes that other tools write."""

import csv

import pytest

from fenlei import FenleiError, read

TOPICS = {"餐饮", "住宿", "交通"}


@pytest.mark.parametrize(
    ("name", "options", "rows", "classes"),
    [
        ("label-studio.json", {}, 60, TOPICS),
        ("doccano-half-done.jsonl", {}, 30, TOPICS),
        ("spacy-cats.jsonl", {}, 60, TOPICS),
        ("one-stray-tag.txt", {}, 236, TOPICS),
        ("nested-text.jsonl", {}, 60, TOPICS),
        ("nested-label.jsonl", {"label": "meta.accusation"}, 60, TOPICS),
        ("splits.json", {"sheet": "train"}, 40, TOPICS),
        ("file-a-class", {}, 60, TOPICS),
        ("title-and-body.csv", {}, 60, {"1", "2", "3"}),
        ("bang-separated.txt", {"text": 4}, 60, {"news_food", "news_hotel", "news_trip"}),
        ("quoted-lines.csv", {}, 30, TOPICS),
        ("western-german.csv", {}, 20, {"Größe", "Versand"}),
        ("western-pounds.csv", {}, 40, {"ham", "spam"}),
        ("gbk-euro.csv", {"encoding": "gbk"}, 60, TOPICS),
    ],
)
def test_single_label(exports, name, options, rows, classes):
    data = read(exports / name, **options)
    assert (len(data), data.multilabel, set(data.labels)) == (rows, False, classes)
    assert not any(mark in text for text in data.texts for mark in ('{"', "_!_"))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("label-studio-min.json", {}),
        ("hash-labels.csv", {}),
        ("indicator-lists.csv", {"label_names": ["餐饮", "住宿", "交通"]}),
    ],
)
def test_every_form_of_the_same_multilabel_rows(exports, name, options):
    data, listed = read(exports / name, **options), read(exports / "bare-list.csv")
    assert (len(data), data.texts) == (60, listed.texts) and listed.labels[0] == ["交通", "住宿"]
    assert list(map(set, data.labels)) == list(map(set, listed.labels))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("nested-label.jsonl", "label='meta.accusation'"),
        ("splits.json", r"train \(40 rows\), test \(20 rows\)"),
        ("weka.arff", "ARFF"),
        ("gbk-euro.csv", r"gb18030, it fails at line 22\..*encoding="),
    ],
)
def test_stops(exports, name, message):
    with pytest.raises(FenleiError, match=message):
        read(exports / name)


def test_particulars(exports):
    with (exports / "quoted-lines.csv").open(encoding="utf-8", newline="") as file:
        assert read(exports / "quoted-lines.csv").texts == [r["text"] for r in csv.DictReader(file)]
    assert read(exports / "one-stray-tag.txt").skipped[0].row == 1
    assert "30€元" in read(exports / "gbk-euro.csv", encoding="gbk").texts[20]
    assert read(exports / "title-and-body.csv").texts[0].startswith("火锅味道很香 周末的")
    assert read(exports / "paddlenlp-levels.txt").labels[1] == ["住宿", "住宿##乙"]
    data = read(exports / "bar-comma.csv", label_sep=",")
    assert (len(data), data.texts[0], data.labels[0]) == (
        20,
        "周末的火锅味道很香 网友热议",
        ["food"],
    )
