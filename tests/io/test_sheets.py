import zipfile
from pathlib import Path

import openpyxl
import polars as pl
import pytest
from openpyxl.worksheet.table import Table

from fenlei import FenleiError, read
from fenlei.review.annotate import annotate_file

COVER = [["客服记录导出"], ["导出人", "小李"], ["日期", "2024-01-05"]]


def test_cells_come_back_as_seen(save):
    labels = [1, 2.0, 2.5, "007", "NA", "None", "8140/3", " card lost ", True]
    data = read(save("a.xlsx", [["Text", "Label"], *(["hello", label] for label in labels)]))
    assert data.labels == ["1", "2", "2.5", "007", "NA", "None", "8140/3", "card lost", "true"]


def test_titles_and_blank_rows_and_columns(save, pairs):
    rows = [["一月"], [], [None, "文本", None, "标签"], *([None, t, None, c] for t, c in pairs)]
    rows[5:5] = [[], [None, None, None, "物流"]]
    data = read(save("a.xlsx", rows))
    assert data.rows == [4, 5, 8, 9, 10, 11] and data.skipped == [(7, "blank text")]


def test_no_header(save, pairs):
    assert read(save("a.xlsx", pairs)).rows == [1, 2, 3, 4, 5, 6]


def test_covers_and_legends_are_passed_over(save, pairs):
    legend = [["label", "description"], ["物流", "关于快递"], ["退货", "关于退款"]]
    data = read(save("a.xlsx", {"封面": COVER, "数据": [["文本", "标签"], *pairs], "说明": legend}))
    assert len(data) == 6 and "封面, 说明" in data.notes[0]


def test_several_sheets(save, pairs):
    header = ["文本", "标签"]
    path = save("a.xlsx", {"封面": COVER, "一月": [header, *pairs], "二月": [header, pairs[0]]})
    with pytest.raises(FenleiError, match=r"一月.*二月.*sheet='all'"):
        read(path)
    with pytest.raises(FenleiError, match="Choose from: 封面, 一月, 二月"):
        read(path, sheet="三月")
    assert len(read(path, sheet="二月")) == len(read(path, sheet=3)) == 1
    assert read(path, sheet="all").rows[-2:] == [f"{path}[一月]:7", f"{path}[二月]:2"]


def test_merged_labels_in_xlsx(save):
    path = save("a.xlsx", [["text", "label"], ["one", "a"], ["two"], ["three"], ["four", "b"]])
    book = openpyxl.load_workbook(path)
    book.active.merge_cells("B2:B3")
    book.save(path)
    data = read(path)
    assert data.labels == ["a", "a", "b"] and data.skipped == [(4, "blank label")]


def test_a_header_of_two_rows(save, pairs):
    rows = [["标签", "来信", None], [None, "编号", "文本"], *([c, 1, t] for t, c in pairs)]
    path = save("a.xlsx", rows)
    book = openpyxl.load_workbook(path)
    book.active.merge_cells("A1:A2")
    book.save(path)
    assert read(path).texts == [text for text, _ in pairs]


def test_merged_labels_in_xls():
    assert read(Path(__file__).with_name("merged.xls")).labels == ["1", "1", "007"]


def test_merged_labels_in_ods(tmp_path):
    def cell(text, span=""):
        return f'<table:table-cell office:value-type="string" {span}><text:p>{text}</text:p></table:table-cell>'  # noqa: E501

    rows = [
        cell("text") + cell("label"),
        cell("one") + cell("a", 'table:number-rows-spanned="2"'),
        cell("two") + "<table:covered-table-cell/>",
        cell("three") + cell("b"),
    ]
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="S">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    assert read(tmp_path / "a.ods").labels == ["a", "a", "b"]


def test_the_content_decides_the_format(save, pairs):
    assert len(read(save("a.csv", save("a.xlsx", pairs).read_bytes()))) == 6
    assert len(read(save("b.xls", pairs, delimiter="\t"))) == 6
    with pytest.raises(FenleiError, match="web page"):
        read(save("c.xls", "<html><table></table></html>"))


@pytest.mark.parametrize("extension", ["xlsx", "csv"])
@pytest.mark.parametrize(
    "last", [["合计", None, 21], [None, "Total:", 21], ["总计", "共6条", None]]
)
def test_a_row_of_totals_is_not_a_text(save, pairs, model, tmp_path, extension, last):
    rows = [[label, text, number] for number, (text, label) in enumerate(pairs, 1)]
    path = save(f"a.{extension}", [["标签", "文本", "件数"], *rows, last])
    data = read(path)
    assert (len(data), data.skipped) == (6, []) and "not a text: row 8" in data.notes[0]
    annotate_file(path, tmp_path / "out.jsonl", model)
    assert pl.read_ndjson(tmp_path / "out.jsonl")["predicted"].is_null().arg_true().to_list() == [6]


def test_subtotals(save, pairs):
    rows = [["文本", "标签"], *pairs, ["小计", 6], *pairs, ["合计金额不对", "退货"]]
    assert read(save("a.xlsx", rows)).rows == [*range(2, 8), *range(9, 16)]


def test_an_excel_tables_totals_row_needs_no_word(save, pairs):
    path = save("a.xlsx", [["text", "label"], *pairs, ["全部", "两类"]])
    book = openpyxl.load_workbook(path)
    book.active.add_table(Table(displayName="T", ref="A1:B8", totalsRowCount=1))
    book.save(path)
    assert set(read(path).labels) == {"物流", "退货"}


@pytest.mark.parametrize("name", ["内容", "患者原话"])
def test_every_sheet_with_the_text_column_is_data(save, pairs, name):
    late = [["去向", name, "备注"], [*pairs[0][::-1], "补录"]]
    path = save("a.xlsx", {"一月": [[name, "去向"], *pairs * 5], "补": late, "封面": COVER})
    assert len(read(path, sheet="all")) == 31
    with pytest.raises(FenleiError, match="several sheets"):
        read(path)


@pytest.mark.parametrize(
    ("number", "format", "shown"),
    [
        (7, "000000", "000007"),
        (1234567, "0000_ ", "1234567"),
        (13800138000, "000\\-0000\\-0000", "138-0013-8000"),
        (5, '"No."000;@', "No.005"),
        (5, "0.00", "5"),
        (5, "0", "5"),
    ],
)
def test_a_code_keeps_its_zeros(save, number, format, shown):
    path = save("a.xlsx", [["text", "label"], ["hello", number]])
    book = openpyxl.load_workbook(path)
    book.active["B2"].number_format = format
    book.save(path)
    assert read(path).labels == [shown]
