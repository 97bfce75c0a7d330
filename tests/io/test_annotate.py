import csv
import datetime
import io
import json
import subprocess
import sys

import openpyxl
import polars as pl
import pytest
from openpyxl.worksheet.table import Table

from fenlei import FenleiError
from fenlei.data.options import ReadOptions
from fenlei.io import limits
from fenlei.review.annotate import annotate_file

ADDED = ["predicted", "confidence", "review", "corrected"]


def csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def streamed(source, model, **options):
    output = io.BytesIO()
    annotate_file(source, output, model, format="jsonl", **options)
    return [json.loads(line) for line in output.getvalue().splitlines()]


@pytest.mark.parametrize(
    "lines",
    [
        ["Hello, world"],
        ["text", "label"],
        ["one, two", "", "three, four", '"five'],
        ["很好,不错", "太慢,差评", "很好,再来"],
        ["[1] a note", "{not json"],
        ["[1]"],
        ['{"a" is odd', "x"],
        ["a\tb"],
        ["Question, if I may", "Thanks, bye"],
        ["text,label"],
    ],
)
def test_plain_text_is_one_text_a_line(pipe, model, lines):
    pipe("".join(f"{line}\n" for line in lines).encode())
    rows = streamed("-", model)
    assert [row["text"] for row in rows] == lines
    assert [row["review"] for row in rows] == [not line for line in lines]


def test_a_table_in_a_pipe(pipe, model):
    pipe("id,原话\n007,我要退货\n008,\n".encode())
    output = io.BytesIO()
    summary = annotate_file("-", output, model, trained_columns=["原话"])
    assert output.getvalue().decode().splitlines() == [
        "id,原话,predicted,confidence,review,corrected",
        "007,我要退货,退货,0.75,false,",
        "008,,,,true,",
    ]
    assert (summary.rows, summary.text_columns, summary.encodings) == (2, ["原话"], ["utf-8"])


def test_one_column(save, model):
    rows = streamed(save("a.csv", 'text\nlate, again\n\n"one, two"\n'), model)
    assert [row["text"] for row in rows] == ["late, again", None, "one, two"]


def test_own_columns_are_not_lost(save, model, tmp_path):
    source = save("a.csv", [["id", "text", "predicted"], ["007", "=退", "old"], ["-1", "x", ""]])
    annotate_file(source, tmp_path / "out.csv", model)
    rows = csv_rows(tmp_path / "out.csv")
    assert rows[0] == ["id", "text", "predicted_original", *ADDED]
    assert [row[:4] for row in rows[1:]] == [
        ["007", "'=退", "old", "退货"],
        ["-1", "x", "", "物流"],
    ]
    assert list(streamed(source, model, keep="id")[0]) == ["id", *ADDED]


def test_json_passes_through_exactly(save, model):
    records = [{"text": "退", "id": 2**70, "meta": {"a": [1, "x"]}}, {"id": "x", "review": 1.0}, {}]
    source = save("a.jsonl", "\n".join(map(json.dumps, records)))
    own = [{k: v for k, v in row.items() if k not in ADDED} for row in streamed(source, model)]
    assert own == [records[0], {"id": "x", "review_original": 1.0}, {}]


@pytest.mark.parametrize("extension", ["csv", "tsv", "jsonl", "parquet", "xlsx", "csv.gz"])
@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet"])
def test_many_batches(save, model, small_blocks, monkeypatch, tmp_path, kind, extension):
    monkeypatch.setattr("fenlei.io.formats.frames._PARQUET_ROWS", 25)
    frame = pl.DataFrame({"text": [f"text\n{n}" for n in range(60)], "note": [None] * 59 + ["x"]})
    source, output = tmp_path / f"in.{kind}", tmp_path / f"out.{extension}"
    getattr(frame, f"write_{kind.replace('jsonl', 'ndjson')}")(source)
    annotate_file(source, output, model)
    back = streamed(output, model, keep=["text", "note"])
    assert [(row["text"], row["note"]) for row in back] == frame.rows()
    assert len(list(tmp_path.iterdir())) == 2


def test_output_starts_before_the_input_ends(pipe, model, small_blocks):
    pipe(b"a line of text\n" * (io.DEFAULT_BUFFER_SIZE // 10))
    read_so_far = []
    annotate_file(
        "-", io.BytesIO(), lambda x: read_so_far.append(sys.stdin.buffer.tell()) or model(x)
    )
    assert read_so_far[0] < read_so_far[-1]


def test_a_failure_leaves_the_old_output(save, model, small_blocks):
    output = save("out.csv", "old")
    source = save("a.jsonl", '{"text": "one"}\n' * 60 + '{"text": "two", "late": 1}\n')
    with pytest.raises(FenleiError, match=r"late.*keep="):
        annotate_file(source, output, model)
    assert output.read_text() == "old"


def test_parquet_keeps_types(model, tmp_path):
    frame = pl.DataFrame(
        {"text": ["退"], "day": [datetime.date(2024, 1, 5)], "raw": [b"\xff"], "n": [[1]]}
    )
    for extension in ("parquet", "csv", "jsonl", "xlsx"):
        annotate_file(frame, tmp_path / f"out.{extension}", model)
    assert pl.read_parquet(tmp_path / "out.parquet").drop(ADDED).equals(frame)


@pytest.fixture
def workbook(save):
    rows = [
        ["一月"],
        ["id", "secret", "day", "review", "text"],
        [7, "x", datetime.date(2024, 1, 5), 1.5, "我要退货"],
        ["008", "y", None, "=1+1", "请查快递"],
    ]
    path = save("a.xlsx", {"封面": [["about"]], "数据": rows})
    book = openpyxl.load_workbook(path)
    sheet = book["数据"]
    sheet["A3"].number_format = "000"
    sheet.column_dimensions["B"].hidden = True
    sheet.merge_cells("A1:H1")
    sheet.add_table(Table(displayName="T", ref="A2:E4"))
    book.save(path)
    return path


def test_a_workbook_keeps_its_formats(workbook, model, tmp_path):
    book = openpyxl.load_workbook(workbook)
    del book["数据"].tables["T"]
    book.save(workbook)
    choices = [f"class, number {n}" for n in range(300)]
    annotate_file(workbook, tmp_path / "out.xlsx", model, choices=choices)
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    sheet = book["数据"]
    assert [cell.value for cell in sheet[2]][3:] == ["review_original", "text", *ADDED]
    assert [sheet[at].value for at in ("A3", "A4", "D4", "F3")] == [7, "008", "=1+1", "退货"]
    assert sheet["A3"].number_format == "000" and sheet.column_dimensions["B"].hidden
    assert [sheet[at].fill.fill_type for at in ("F3", "F4", "A4")] == [None, "solid", None]
    assert str(sheet.data_validations.dataValidation[0].sqref) == "I3:I4"
    assert [row[0] for row in book.worksheets[-1].values] == choices


def test_a_late_float_leaves_long_ids_exact(save, model, small_blocks, tmp_path):
    ids = [7_000_000_000_000_000_001 + n for n in range(20)] + [1.5]
    source = save("a.jsonl", "".join(f'{{"text": "x", "id": {each}}}\n' for each in ids))
    annotate_file(source, tmp_path / "out.parquet", model)
    assert pl.read_parquet(tmp_path / "out.parquet")["id"].to_list() == list(map(str, ids))
    assert [row["id"] for row in streamed(source, model)] == ids


def test_bytes_and_nanoseconds_reach_json_exactly(model, tmp_path):
    frame = pl.DataFrame(
        {"text": ["x"], "raw": [b"\xff"], "deep": [{"a": [b"\0"]}], "score": [float("nan")]}
    ).with_columns(at=pl.Series([1]).cast(pl.Datetime("ns")))
    (row,) = streamed(frame, model)
    assert (row["raw"], row["deep"], row["score"]) == ("/w==", {"a": ["AA=="]}, None)
    annotate_file(frame, tmp_path / "out.csv", model)
    assert row["at"] == csv_rows(tmp_path / "out.csv")[1][4] == "1970-01-01 00:00:00.000000001"


def test_objects_stay_whole_for_programs_and_spread_out_for_people(save, model, tmp_path):
    source = save("a.jsonl", '{"in": {"text": "退", "n": 0.12345678901234567890}, "review": 1.10}')
    output = io.BytesIO()
    annotate_file(source, output, model, format="jsonl", keep="in.n,review")
    assert output.getvalue().startswith(
        b'{"in.n": 0.12345678901234567890, "review_original": 1.10,'
    )
    assert streamed(source, model, keep="in")[0]["in"]["text"] == "退"
    for extension in ("csv", "parquet"):
        annotate_file(source, tmp_path / f"out.{extension}", model)
    assert csv_rows(tmp_path / "out.csv")[0][:2] == ["in.text", "in.n"]
    assert pl.read_parquet(tmp_path / "out.parquet")["in"][0]["text"] == "退"


def test_keep_leaves_the_rest_behind(workbook, model, tmp_path):
    annotate_file(workbook, tmp_path / "out.xlsx", model, keep="id,day")
    (sheet,) = openpyxl.load_workbook(tmp_path / "out.xlsx").worksheets
    assert [cell.value for cell in sheet[1]] == ["id", "day", *ADDED]
    assert (sheet["A2"].value, sheet["A2"].number_format, sheet["B2"].is_date) == (7, "000", True)


def test_every_sheet(save, model, tmp_path):
    source = save("a.xlsx", {"A": [["text"], ["退"]], "B": [["text"], ["x"]]})
    annotate_file(source, tmp_path / "out.xlsx", model, options=ReadOptions(sheet="all"))
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert [sheet["B2"].value for sheet in book] == ["退货", "物流"]


def test_what_a_sheet_cannot_hold_is_refused_first(save, monkeypatch, tmp_path):
    with pytest.raises(FenleiError, match=r"32,767 characters.*row 3"):
        annotate_file(save("a.txt", "one\n" + "😀" * 20_000), tmp_path / "out.xlsx", None)
    monkeypatch.setattr(limits, "SHEET_ROWS", 2)
    with pytest.raises(FenleiError, match="only 2 rows"):
        annotate_file(save("a.txt", "one\ntwo\n"), tmp_path / "out.xlsx", None)
    assert not (tmp_path / "out.xlsx").exists()


def test_plain_text_needs_no_workbook_library():
    program = (
        "import sys, polars; from fenlei.review.annotate import annotate_file;"
        "annotate_file('-', sys.stdout.buffer, lambda texts: polars.DataFrame({'n': [1]}));"
        "assert not {'openpyxl', 'python_calamine', 'pandas', 'lxml', 'xlrd'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", program], input=b"hi\n", capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"text,n\nhi,1\n")
