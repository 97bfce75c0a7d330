"""Web pages and Excel 2003 XML under a workbook's name."""

from html import escape

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fenlei import FenleiError, read
from fenlei.review.annotate import annotate_file

SPACE = "urn:schemas-microsoft-com:office:spreadsheet"


def page(rows, cell="<td>{}</td>", row="<tr>{}</tr>"):
    lines = (row.format("".join(cell.format(escape(each)) for each in cells)) for cells in rows)
    return "<table>" + "\n".join(lines) + "</table>"


def worksheet(title, rows):
    table = page(rows, '<Cell><Data ss:Type="String">{}</Data></Cell>', "<Row>{}</Row>")
    return f'<Worksheet ss:Name="{title}">{table.replace("table>", "Table>")}</Worksheet>'


def workbook(sheets):
    return f'<?xml version="1.0"?><Workbook xmlns="{SPACE}" xmlns:ss="{SPACE}">{sheets}</Workbook>'


def read_pairs(path, **options):
    data = read(path, **options)
    return [list(pair) for pair in zip(data.texts, data.labels, strict=True)]


@pytest.mark.parametrize("name", ["html-page.xls", "xml-2003.xls"])
def test_exports_are_read_and_labelled(reported, model, tmp_path, name):
    data = read(reported / name)
    assert (len(data), data.text_columns, data.label_columns) == (40, ["诉求内容"], ["类别"])
    annotate_file(reported / name, tmp_path / "out.xlsx", model)
    assert read(tmp_path / "out.xlsx", label="类别").texts == data.texts


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "utf-16"])
@pytest.mark.parametrize(
    "form",
    [
        page,
        lambda rows: page(rows, "<TD NOWRAP><font face=Arial>{}", "<TR>{}"),
        lambda rows: page(rows, '<td style="mso-number-format:\\@">\n <p>&nbsp;{}</p>\n</td>'),
        lambda rows: page(rows, "<td><table><tr><td>{}</td></tr></table></td>"),
        lambda rows: f"<style>td {{}}</style>{page([['工单导出']])}{page(rows)}",
        lambda rows: f"<html><body><table><tr><td>{page(rows)}</td></tr></table></body></html>",
        lambda rows: page(rows).replace("<tr>", "<tr><td colspan=2>一月</td></tr><tr>", 1),
        lambda rows: "\n" + workbook(worksheet("说明", [["导出"]]) + worksheet("一月", rows)),
    ],
)
def test_however_the_table_is_written(save, pairs, form, encoding):
    assert read_pairs(save("a.xls", form([["内容", "类别"], *pairs]), encoding)) == pairs


@settings(max_examples=20, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(
        st.lists(st.sampled_from(["<b>", "&", "007", "_x0041_", "好"]), min_size=1).map("".join),
        min_size=1,
        max_size=5,
    )
)
def test_cells_are_exact(save, texts):
    rows = [["text", "label"], *([text, "007"] for text in texts)]
    for content in (page(rows), workbook(worksheet("S", rows))):
        assert read_pairs(save("a.xls", content)) == rows[1:]


def test_spans_and_line_breaks(save):
    content = (
        "<table><tr><th>类别<th>内容<tr><td rowspan=2>物流<td>第一行<br>第二行<tr><td>还没到"
        "<tr><td>退货<td>太小<script>alert(1)</script></table>"
    )
    data = read(save("a.html", content))
    assert (data.texts, data.rows) == (["第一行\n第二行", "还没到", "太小"], [2, 3, 4])
    assert data.labels == ["物流", "物流", "退货"]


def test_gaps_comments_and_types_in_xml(save):
    def cell(text, kind="String", more="", after=""):
        return f'<Cell {more}><Data ss:Type="{kind}">{text}</Data>{after}</Cell>'

    date, second = cell("2024-01-05T00:00:00.000", "DateTime"), 'ss:Index="2"'
    rows = (
        f"<Row>{cell('label')}{cell('text')}{cell('date')}</Row><Row ss:Index='3'>"
        + cell("1", "Number", 'ss:MergeDown="1"', "<Comment><Data>check</Data></Comment>")
        + f"{cell('<B>very</B> late')}{date}</Row><Row>{cell('lost', more=second)}{date}</Row>"
    )
    data = read(save("a.xml", workbook(f"<Worksheet><Table>{rows}</Table></Worksheet>")))
    assert (data.texts, data.labels, data.rows) == (["very late", "lost"], ["1", "1"], [3, 4])
    assert data.times[0].day == 5


def test_several_sheets(save, pairs):
    sheets = [worksheet(title, [["内容", "类别"], *pairs]) for title in ("一月", "二月")]
    with pytest.raises(FenleiError, match=r"一月 \(6 rows\), 二月"):
        read(save("a.xls", workbook("".join(sheets))))
    hidden = sheets[1].replace("</Table>", "</Table><Visible>SheetHidden</Visible>")
    assert read_pairs(save("a.xls", workbook(sheets[0] + hidden))) == pairs


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("<html><body>请先登录</body></html>", "no table"),
        (workbook(worksheet("S", [["text"], ["one"]]))[:-30], "damaged, cut off"),
        ("<table><tr><td colspan=999999999>a", "16,384 columns"),
        ("<table><tr><td rowspan=999999999>a", "1,048,576 rows"),
        (page([["text"], ["a" * 40_000]]), "A2: the text is longer than 32,767"),
    ],
    ids=range(5),
)
def test_refusals(save, content, message):
    with pytest.raises(FenleiError, match=message):
        read(save("a.xls", content))
