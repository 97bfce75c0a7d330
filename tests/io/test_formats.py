"""JSON, Parquet, frames, line formats and folders."""

import json

import pandas as pd
import polars as pl
import pytest

from fenlei import FenleiError, read

RECORDS = [{"text": "one", "label": 1}, {"text": "two", "label": "007"}, {"text": "three"}]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", "\n".join(map(json.dumps, RECORDS))),
        ("a.json", "\r\n".join(map(json.dumps, RECORDS))),
        ("a.txt", "\n".join(map(json.dumps, RECORDS))),
        ("a.json", json.dumps(RECORDS)),
        ("a.jsonl", json.dumps(RECORDS, indent=2)),
        ("a", json.dumps(RECORDS, indent=2)),
        ("a.json", json.dumps({"version": 1, "data": RECORDS})),
        ("a.json", pd.DataFrame(RECORDS).to_json()),
        ("a.json", json.dumps({"text": ["one", "two", "three"], "label": [1.0, "007", None]})),
    ],
)
def test_json(save, name, content):
    data = read(save(name, content))
    assert (data.texts, data.labels) == (["one", "two"], ["1", "007"])
    assert data.skipped == [(3, "blank label")]


@pytest.mark.parametrize(("line", "message"), [('{"text": "b",', "line 3"), ("[1]", "row 3")])
def test_bad_json_line(save, line, message):
    with pytest.raises(FenleiError, match=message):
        read(save("a.jsonl", f'{{"text": "a", "label": "x"}}\n\n{line}\n'))


def test_json_types_that_change_along_the_file(save, small_blocks):
    labels = [1] * 20 + [1.5] * 20 + ["a"] * 20
    lines = [json.dumps({"text": "half \ud83d\u2028", "label": label}) for label in labels]
    data = read(save("a.jsonl", "\n".join(lines)))
    assert data.labels == list(map(str, labels)) and data.texts[0] == "half \ufffd\u2028"


def test_frames_and_parquet(tmp_path):
    columns = {"text": ["one", None, "three", "four"], "label": [1.0, 2.0, float("nan"), 2.0]}
    path = tmp_path / "a [1].parquet"
    pl.DataFrame(columns).write_parquet(path)
    for source in (pl.DataFrame(columns), pl.LazyFrame(columns), pd.DataFrame(columns), path):
        data = read(source)
        assert (data.texts, data.labels, data.rows) == (["one", "four"], ["1", "2"], [1, 4])


@pytest.mark.parametrize(
    "line", ["__label__{} {}", "__label__{}, {}", "__label__{} , {}", "{1}\t__label__{0}"]
)
def test_fasttext_forms(save, line):
    data = read(save("a.txt", f"{line.format(1, 'one, two')}\n\n{line.format('b', '三')}\n"))
    assert (data.texts, data.labels, data.rows) == (["one, two", "三"], ["1", "b"], [1, 3])


def test_several_tags(save):
    data = read(save("a.txt", "__label__a __label__b one\n__label__a two\nthree\n"))
    assert data.labels == [["a", "b"], ["a"]] and data.skipped == [(3, "no __label__ tag")]


def test_pattern(save):
    path = save("in/a.txt", "pos很好\nodd line\nneg太慢\n")
    data = read(path, pattern="^(?<label>pos|neg)(?<text>.*)")
    assert (data.texts, data.labels) == (["很好", "太慢"], ["pos", "neg"])
    assert data.skipped == [(2, "no label found by pattern=")]
    assert len(read(path.parent, pattern="^(?P<label>pos|neg)(?P<text>.*)")) == 2
    for pattern in (None, "(", "(.*)"):
        with pytest.raises(FenleiError, match="pattern="):
            read(path, pattern=pattern)


def test_class_folders(save, tmp_path):
    save("in/物流/1.txt", "快递三天了还没有送到\r\n请帮我查一下", "gbk")
    save("in/退货/2024/2", "想把这件外套退掉")
    blank, loose = save("in/退货/3.txt", ""), save("in/README.txt", "about this folder")
    for ignored in (".DS_Store", "退货/Thumbs.db", "退货/._2", "__MACOSX/退货/2", "退货/a.png"):
        save(f"in/{ignored}", b"\xff\0\xfe")
    data = read(tmp_path / "in")
    assert data.texts == ["快递三天了还没有送到\n请帮我查一下", "想把这件外套退掉"]
    assert data.labels == ["物流", "退货"] and set(data.encodings) == {"gb18030", "utf-8"}
    assert {entry.row for entry in data.skipped} == {str(blank), str(loose)}
    assert "a.png" in data.notes[0]


def test_a_split_is_not_taken_for_classes(save, tmp_path):
    save("in/train/a/1.txt", "one")
    save("in/test/a/1.txt", "two")
    with pytest.raises(FenleiError, match="test="):
        read(tmp_path / "in")


def test_flat_folders(save, pairs, tmp_path):
    first = save("tables/a.csv", [["text", "label"], *pairs])
    save("tables/b.xlsx", [["标签", "内容"], *(pair[::-1] for pair in pairs)])
    readme = save("tables/README.md", "About\n")
    data = read(tmp_path / "tables")
    assert data.texts == [text for text, _ in pairs] * 2 and data.rows[0] == f"{first}:2"
    assert [entry.row for entry in data.skipped] == [str(readme)]
    save("documents/a.txt", "one,\ntwo")
    data = read(tmp_path / "documents", labelled=None)
    assert (data.texts, data.labels) == (["one,\ntwo"], None)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "does not exist"),
        ("", "is empty"),
        ("text,label\n", "no rows"),
        ("\n \n", "no|empty"),
    ],
)
def test_missing_and_empty(save, tmp_path, content, message):
    with pytest.raises(FenleiError, match=message):
        read(tmp_path / "a.csv" if content is None else save("a.csv", content))


@pytest.mark.parametrize("source", [[], None, 3, "", "a\0"])
def test_not_a_source(source):
    with pytest.raises(FenleiError):
        read(source)
