"""JSON, Parquet, frames and line formats."""

import contextlib
import io
import json

import pandas as pd
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fenlei import FenleiError, read
from fenlei.review.annotate import annotate_file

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
        *(
            ("a.json", pd.DataFrame(RECORDS).to_json(orient=form))
            for form in ("columns", "index", "split", "table")
        ),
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


@pytest.mark.parametrize("kind", ["jsonl", "parquet", "pandas"])
def test_objects_become_dotted_columns(save, tmp_path, kind):
    rows = [
        {"doc": {"text": f"text {n}"}, "meta": {"label": "ab"[n % 2]}, "prediction": {"label": "c"}}
        for n in range(4)
    ]
    pl.DataFrame(rows).write_parquet(tmp_path / "a.parquet")
    save("a.jsonl", "\n".join(map(json.dumps, rows)))
    source = pd.DataFrame(rows) if kind == "pandas" else tmp_path / f"a.{kind}"
    data = read(source)
    assert (data.texts[0], data.labels, data.label_columns) == ("text 0", [*"abab"], ["meta.label"])
    with pytest.raises(FenleiError, match=r"doc\.text"):
        read(source, text="doc")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"text": [{"role": "user"}], "label": "a"}, "text holds an object or a list"),
        ({"turns": ["hello", "there"], "label": "a"}, "no column of text"),
        ({"text": "hello", "label": [[0, 5, "NAME"]]}, "not a class"),
        ({"text": "hello", "label": [{"start": 1}, "a"]}, "not a class"),
    ],
)
def test_an_object_is_neither_text_nor_class(save, row, message):
    with pytest.raises(FenleiError, match=message):
        read(save("a.jsonl", f"{json.dumps(row)}\n" * 3))


@pytest.mark.parametrize("form", [dict, lambda **fields: [fields]])
def test_a_label_that_is_an_object_gives_its_name(save, form):
    rows = [{"text": "hello", "category": form(id=n % 2, name="ab"[n % 2])} for n in range(4)]
    for source in (save("a.json", json.dumps(rows)), pl.DataFrame(rows)):
        assert read(source).labels == [*"abab"]


@pytest.mark.parametrize("scores", [(1, 0), (True, False), ("1.0", "0.0"), (0.8, float("nan"))])
def test_class_scores(save, scores):
    rows = [
        {"text": "hello", "cats": dict(zip(keys, scores, strict=True))} for keys in ("ab", "ba")
    ]
    assert read(save("a.json", json.dumps([*rows, {"text": "x", "cats": {}}]))).labels == ["a", "b"]


def test_a_list_of_sentences_is_one_text():
    assert read(pl.DataFrame({"text": [["one.", "two."]], "label": ["a"]})).texts == ["one. two."]


def test_label_studio_takes_what_people_agreed_on(save):
    def chose(label, **more):
        return {"result": [{"from_name": "kind", "value": {"choices": [label]}}], **more}

    tasks = [
        [chose("a"), chose("b"), chose("b")],
        [chose("a"), chose("b")],
        [chose("b", was_cancelled=True)],
        [chose("b"), chose("a", ground_truth=True)],
        [],
    ]
    rows = [
        {"data": {"letter": f"letter no. {n}"}, "annotations": each, "predictions": [chose("c")]}
        for n, each in enumerate(tasks)
    ]
    data = read(save("a.json", json.dumps(rows)))
    assert (data.labels, data.rows, len(data.unlabelled)) == (["b", "a"], [1, 4], 3)


@pytest.mark.parametrize(
    "form",
    [
        lambda rows: rows,
        lambda rows: [{"text": text, "label": label} for text, label in rows],
        lambda rows: {"text": [row[0] for row in rows], "label": [row[1] for row in rows]},
    ],
)
@pytest.mark.parametrize("indent", [None, 1])
def test_named_splits_are_sheets(save, pairs, form, indent):
    splits = {"version": "1", "train": form(pairs), "test": form(pairs[::-1])}
    path = save("a.json", json.dumps(splits, indent=indent))
    with pytest.raises(FenleiError, match=r"train \(6 rows\), test"):
        read(path)
    assert read(path, sheet="test").texts[0] == pairs[-1][0]
    assert read(path, sheet="all").rows[-1] == f"{path}[test]:6"


def test_a_list_of_texts_for_each_class(save):
    data = read(save("a.json", json.dumps({"good": ["fine", "great"], "bad": ["slow"]})))
    assert (data.texts, data.labels) == (["fine", "great", "slow"], ["good", "good", "bad"])


KEYS = st.sampled_from(["text", "label", "cats", "data", "annotations", "name", "columns", "0", ""])
VALUES = st.recursive(
    st.sampled_from([None, True, 1, 2**70, 0.5, "a", "b c", "[a]", ""]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(
    VALUES | st.lists(st.dictionaries(KEYS, VALUES), max_size=3),
    st.sampled_from(["csv", "jsonl", "parquet"]),
)
def test_any_json_gives_plain_texts_and_classes_or_a_message(save, model, document, format):
    path = save("a.json", json.dumps(document))
    with contextlib.suppress(FenleiError):
        annotate_file(path, io.BytesIO(), model, format=format)
    with contextlib.suppress(FenleiError):
        data = read(path, labelled=None)
        assert not any('{"' in str(each) for each in (*data.texts, *(data.labels or [])))


def test_bytes_in_parquet_are_text_only_if_they_are_utf8(tmp_path, pairs):
    texts, labels = map(list, zip(*pairs, strict=True))
    for encoding in ("utf-8", "gbk"):
        columns = {"text": [text.encode(encoding) for text in texts], "label": labels}
        pl.DataFrame(columns | {"scan": b"\xff\xd8"}).write_parquet(
            tmp_path / f"{encoding}.parquet"
        )
    assert read(tmp_path / "utf-8.parquet").texts == texts
    with pytest.raises(FenleiError, match="row 1: text holds bytes that are not UTF-8"):
        read(tmp_path / "gbk.parquet")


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
