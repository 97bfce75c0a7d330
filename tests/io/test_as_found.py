"""Public files in the shapes that users have. They live outside the repository."""

from collections import Counter

import pytest

from fenlei import FenleiError, read
from fenlei.io.decode import read_text


@pytest.mark.parametrize(
    ("name", "options", "rows", "classes"),
    [
        ("folders-gbk", {}, 45, 3),
        ("titles-text-tab-id.txt", {}, 500, 10),
        ("reviews-label-first.csv", {}, 500, 2),
        ("criteria-array.json", {}, 460, 38),
        ("sms-unquoted-tsv", {}, 1500, 2),
        (
            "questions-label-space-latin1.label",
            {"pattern": r"(?P<label>\S+) (?P<text>.*)"},
            500,
            41,
        ),
        ("text_data", {"pattern": "(?P<label>pos|neg)(?P<text>.*)"}, 500, 2),
        ("english-with-gbk-labels.csv", {"encoding": "gbk"}, 20, 2),
    ],
)
def test_rows_and_classes(as_found, name, options, rows, classes):
    data = read(as_found / name, **options)
    assert (len(data), len(set(data.labels)), data.skipped) == (rows, classes, [])


def test_stray_quotes_stay_in_the_text(as_found):
    lines = (as_found / "sms-unquoted-tsv").read_text("utf-8").rstrip("\n").split("\n")
    assert read(as_found / "sms-unquoted-tsv").texts == [line.split("\t")[1] for line in lines]


def test_class_folders_and_names(as_found):
    assert Counter(read(as_found / "folders-gbk").labels) == {"经济": 15, "体育": 15, "计算机": 15}
    named = read(as_found / "titles-text-tab-id.txt", label_names=as_found / "titles-classes.txt")
    assert "finance" in named.labels


def test_fasttext_lines(as_found):
    data = read(as_found / "cooking-fasttext.txt")
    assert len(data) == 500 and data.multilabel


def test_encodings(as_found):
    assert "的" in read_text(as_found / "stopwords-gbk.txt").split("\n")
    for name in ("english-with-gbk-labels.csv", "damaged-gbk"):
        with pytest.raises(FenleiError, match="encoding="):
            read(as_found / name)
    with pytest.raises(FenleiError, match=r"\.txt, line \d+"):
        read(as_found / "damaged-gbk", encoding="gb18030")
