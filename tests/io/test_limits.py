"""Small files that would take a great deal of memory."""

import gzip
import io
import json
import zipfile

import pandas as pd
import pytest

from fenlei import FenleiError, read
from fenlei.data.options import ReadOptions
from fenlei.io import limits
from fenlei.io.hints import ReadHints
from fenlei.io.sources import zstd
from fenlei.reading.read import whole_tables
from fenlei.review.annotate import annotate_file

SPARSE = {
    "in an object": lambda n: {"meta": {f"k{n}": n}},
    "in a list": lambda n: {"events": [{f"k{n}": n}]},
    "in a list of tags": lambda n: {"tags": [{f"k{n}": n}]},
    "in the row": lambda n: {f"k{n}": n},
    "on two levels": lambda n: {"meta": {f"a{n % 40}": {f"b{n // 40}": n}}},
    "all in one row": lambda n: {"meta": {f"a{k}": {"b": k} for k in range(400)}} if n == 9 else {},
}


def lines(rows):
    return "\n".join(map(json.dumps, rows))


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


@pytest.mark.parametrize("more", SPARSE.values(), ids=SPARSE)
def test_many_different_keys_take_little_memory_and_are_passed_on(save, model, more):
    rows = [{"text": f"text {n}", "label": "ab"[n % 2], **more(n)} for n in range(1000)]
    path = save("a.jsonl", lines(rows))
    for source in (str(path), pd.DataFrame(rows).iloc[:, :3]):
        (table,) = whole_tables(source, ReadHints(ReadOptions()), 1000)
        assert table.frame.width < 110 and table.frame.estimated_size() < 2e6
    assert read(path).labels == [row["label"] for row in rows]
    written = io.BytesIO()
    annotate_file(path, written, model, format="csv")
    assert written.getvalue().count(b"399") >= lines(rows).count("399")


def test_a_needed_key_is_found_among_many(save):
    rows = [{"meta": {f"k{n}": n, "text": f"text {n}", "ward": "ab"[n % 2]}} for n in range(600)]
    data = read(save("a.jsonl", lines(rows)), label="meta.ward")
    assert (data.texts[0], data.labels[:2]) == ("text 0", ["a", "b"])


def test_keys_that_change_along_a_file(save, small_blocks):
    rows = [{"text": "hello", f"k{n}": n} for n in range(300)] + [{"text": "hi", "label": "a"}]
    (table,) = whole_tables(str(save("a.jsonl", lines(rows))), ReadHints(ReadOptions()), 999)
    assert table.frame.width < 130 and table.frame["label"][-1] == "a"


@pytest.mark.parametrize(("opening", "closing"), [('{"a":', "}"), ("[", "]")])
def test_deep_nesting(save, opening, closing):
    def nested(depth):
        return f'{{"text":"hello","label":"a","m":{opening * depth}1{closing * depth}}}\n'

    assert len(read(save("a.jsonl", nested(90) * 4))) == 4
    with pytest.raises(FenleiError, match="line 2: the JSON is nested more than 100 deep"):
        read(save("a.jsonl", nested(1) + nested(400)))


@pytest.mark.parametrize(
    "pack", [gzip.compress, zstd.compress, lambda text: zipped({"a.csv": text})]
)
def test_all_layers_and_members_share_one_limit(save, tmp_path, model, monkeypatch, pack):
    monkeypatch.setattr(limits, "unpacked_limit", lambda *_: 50_000)
    members = {f"{n}.csv": pack(b"text,label\n" + b"hello,a\n" * 1000) for n in range(9)}
    assert len(read(save("few.zip", zipped(dict(list(members.items())[:3]))))) == 3000
    for name, content in members.items():
        save(f"in/{name}", content)
    archive = save("a.zip", zipped(members))
    for source in (archive, save("a.zip.gz", gzip.compress(zipped(members))), tmp_path / "in"):
        with pytest.raises(FenleiError, match="unpacks to more"):
            read(source)
    before = set(tmp_path.iterdir())
    with pytest.raises(FenleiError, match="unpacks to more"):
        annotate_file(archive, tmp_path / "out.parquet", model)
    assert set(tmp_path.iterdir()) == before


def test_too_many_layers(save):
    content = b"text,label\nhello,a\n"
    for _ in range(3):
        content = zipped({"a": content})
    assert len(read(save("a.zip", content))) == 1
    with pytest.raises(FenleiError, match="more than 3 layers"):
        read(save("a.zip", zipped({"a": content})))
