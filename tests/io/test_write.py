import io

import openpyxl
import polars as pl
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from fenlei import FenleiError, read
from fenlei.io.write.output import check_format, write_table
from fenlei.workflows.convert import convert

texts = st.text("a好😀 ,\t\"'\n\r=+-@1_xD0\x07", min_size=1, max_size=8).filter(str.strip)


@pytest.mark.parametrize("extension", ["csv", "tsv", "jsonl", "parquet", "xlsx"])
@settings(
    max_examples=25,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(texts, min_size=1, max_size=8))
@example(
    [
        "=1+1",
        "'=1",
        "''-x",
        "'-1",
        "-1",
        "'",
        "_x000D_",
        "#N/A",
        "-5%",
        "'-5%",
        " a\r\nb ",
        "\ufeffa",
        "a\0",
    ]
)
def test_what_is_written_reads_back(tmp_path, extension, written):
    labels = [["-1", "=a", "007", "+"][index % 4] for index in range(len(written))]
    convert(pl.DataFrame({"text": written, "label": labels}), tmp_path / f"a.{extension}")
    data = read(tmp_path / f"a.{extension}")
    assert (data.texts, data.labels) == (written, labels)


@pytest.mark.parametrize("extension", ["csv", "jsonl", "parquet", "xlsx", "txt"])
def test_multilabel_reads_back(tmp_path, extension):
    labels = [["a", "乙"], ["乙"]]
    convert(pl.DataFrame({"text": ["one", "two"], "label": labels}), tmp_path / f"a.{extension}")
    assert read(tmp_path / f"a.{extension}").labels == labels


def test_formulas_are_inert_in_csv(tmp_path):
    cells = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "-1", "+1.5e3", "-", "a=b"]
    cells += ["-1,200.50", "-5%"]
    write_table(pl.DataFrame({"=head": cells}), tmp_path / "a.csv")
    lines = (tmp_path / "a.csv").read_text("utf-8").replace('"', "").splitlines()
    assert lines == ["\ufeff'=head", *(f"'{cell}" for cell in cells[:5]), *cells[5:]]


def test_text_is_a_text_cell_in_xlsx():
    file = io.BytesIO()
    frame = pl.DataFrame({"=a": ["=1+1", "#N/A", "007"], "id": [2**60] * 3, "corrected": None})
    write_table(frame, file, ["=x", "a,b"], format="xlsx")
    book = openpyxl.load_workbook(file)
    assert {cell.data_type for sheet in book for row in sheet for cell in row if cell.value} == {
        "s"
    }
    assert book.active["B2"].value == str(2**60)
    assert book.active.data_validations.dataValidation[0].formula1.endswith("$A$1:$A$2")


def test_fasttext_lines(tmp_path):
    frame = pl.DataFrame({"text": ["one\ntwo"], "label": ["card lost"]})
    data = convert(frame, tmp_path / "a.txt")
    assert (tmp_path / "a.txt").read_text() == "__label__card_lost one two\n"
    assert "card_lost" in data.notes[0]
    with pytest.raises(FenleiError, match="would be the same"):
        convert(pl.DataFrame({"text": ["x", "y"], "label": ["a b", "a_b"]}), tmp_path / "b.txt")


def test_an_output_that_cannot_be_written(save):
    with pytest.raises(FenleiError, match="Cannot write"):
        write_table(pl.DataFrame({"text": ["one"]}), save("a.txt", "") / "b.csv")


def test_check_format():
    assert [check_format(name) for name in ("a.CSV", "a.ndjson.gz")] == ["csv", "jsonl"]
    for name in ("a.xls", "a", "a.txt", "a.xlsx.gz"):
        with pytest.raises(FenleiError, match=r"\.xlsx, \.csv"):
            check_format(name)
