"""Whatever a workbook holds, each text keeps its own answer, and its correction is read once."""

import datetime
import io
import os
import random
import re
import shutil
import subprocess
import tracemalloc
import zipfile
from pathlib import Path

import excel_rules
import openpyxl
import polars as pl
import pytest
from openpyxl.utils import get_column_letter
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.formula import ArrayFormula
from openpyxl.worksheet.table import Table

from fenlei import FenleiError, read
from fenlei.data.options import ReadOptions
from fenlei.io.hints import ReadHints
from fenlei.io.inputs import tables_of
from fenlei.review.annotate import KEPT, annotate_file

# Model-written, like their texts.
WORKBOOKS = Path(__file__).with_name("workbooks")
# Why each gets a sheet of its own, if it does.
CAUSES = {
    "array-right": "a formula or a validation",
    "dv-right": "a formula or a validation",
    "emoji-title": "no header",
    "filter-beside-table": "sorting",
    "formula-header": "cannot be renamed",
    "no-header-last-row": "no header",
    "no-header-spill": "no header",
    "plain-filter": None,
    "query-table": "a query",
    "refs-right": "a formula or a validation",
    "space-cq": None,
    "stray-z": None,
    "table-and-gap": "sorting",
    "table-case": "cannot be renamed",
}
SORTING_MACRO = """<?xml version="1.0" encoding="UTF-8"?>
<script:module xmlns:script="http://openoffice.org/2000/script" script:name="Module1"
 script:language="StarBasic">
Sub SortBy(url, title, address)
  book = StarDesktop.loadComponentFromURL(url, "_blank", 0, Array())
  book.CurrentController.select(book.Sheets.getByName(title).getCellRangeByName(address))
  helper = createUnoService("com.sun.star.frame.DispatchHelper")
  helper.executeDispatch(book.CurrentController.Frame, ".uno:SortDescending", "", 0, Array())
  book.store()
  book.close(True)
End Sub
Sub Main
{calls}
End Sub
</script:module>"""


def echo(texts):
    """Each answer shows whose it is."""
    columns = {"predicted": [text and f"→{text}" for text in texts], "confidence": 0.5}
    frame = pl.DataFrame(columns | {"review": [not text for text in texts], "corrected": None})
    return frame.cast({"predicted": pl.String, "corrected": pl.String})


def labelled(source, folder, name="out.xlsx", **options):
    done = annotate_file(source, folder / name, echo, choices=["甲", "乙"], **options)
    return folder / name, " ".join(done.notes)


def answers(book):
    """Each cell with an answer, and the values of its row."""
    rows = {}
    for sheet in book:
        for (row, _), cell in sheet._cells.items():  # Iterating would fill in every empty cell.
            rows.setdefault((sheet.title, row), []).append(cell)
    return [
        (cell, [each.value for each in cells])
        for cells in rows.values()
        for cell in cells
        if str(cell.value).startswith("→")
    ]


def corrected_and_read(path, **options):
    """Type a class into every labelled row. Returns what was typed, and what `train` reads."""
    book, typed = openpyxl.load_workbook(path), []
    for at, (cell, _) in enumerate(answers(book)):
        cell.offset(0, 3).value = "甲乙"[at % 2]
        typed.append((cell.value[1:], "甲乙"[at % 2]))
        cell.value = "甲"
    book.save(path)
    data = read(path, **options)
    return sorted(typed), sorted(zip(data.texts, data.labels, strict=True))


def texts(count, sheet=""):
    return [f"{sheet}第{at}位顾客说包裹一直没有送到，请尽快处理" for at in range(count)]


def tickets(sheet=""):
    return [["id", "text"], *([at, text] for at, text in enumerate(texts(6, sheet)))]


def edited(path, change):
    book = openpyxl.load_workbook(path)
    change(book)
    book.save(path)
    return path


@pytest.mark.parametrize(("name", "cause"), CAUSES.items())
def test_reported_workbooks(tmp_path, name, cause):
    output, notes = labelled(WORKBOOKS / f"{name}.xlsx", tmp_path)
    found = answers(openpyxl.load_workbook(output))
    assert len(found) == 24 and all(cell.value[1:] in row for cell, row in found)
    assert ("(fenlei)" in found[0][0].parent.title) == bool(cause) == ("new sheet" in notes)
    assert (cause or "") in notes
    typed, trained = corrected_and_read(output)
    assert typed == trained


def test_sorting_in_libreoffice_keeps_each_answer_with_its_text(tmp_path, save):
    if not (program := shutil.which("soffice")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("soffice is not on PATH")
    table = edited(
        save("table.xlsx", tickets()), lambda b: b["S"].add_table(Table(1, "T", ref="A1:B7"))
    )
    sources = [table, save("plain.xlsx", tickets()), *(WORKBOOKS / f"{n}.xlsx" for n in CAUSES)]
    paths = [labelled(source, tmp_path, f"out-{source.name}")[0] for source in sources]
    # The control: answers beyond an empty column are left behind.
    paths.append(save("apart.xlsx", [["text", None, "x"], *([t, None, f"→{t}"] for t in texts(6))]))
    before, calls = [], []
    for path in paths:
        found = answers(openpyxl.load_workbook(path))
        before.append([[each for each in row if each == cell.value[1:]] for cell, row in found])
        cell = found[1][0]
        text = next(c for c in cell.parent[cell.row] if c.value == cell.value[1:])
        calls.append(f'SortBy("{path.as_uri()}", "{cell.parent.title}", "{text.coordinate}")')
    command = [program, f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless"]
    subprocess.run([*command, "--terminate_after_init"], check=True, timeout=200)
    module = tmp_path / "profile/user/basic/Standard/Module1.xba"
    module.write_text(SORTING_MACRO.format(calls="\n".join(calls)), "utf-8")
    subprocess.run([*command, "macro:///Standard.Module1.Main"], check=True, timeout=300)
    for path, order in zip(paths, before, strict=True):
        found = answers(openpyxl.load_workbook(path))
        after = [[each for each in row if each == cell.value[1:]] for cell, row in found]
        assert after != order and len(after) == len(order), path.name
        assert all(after) == (path.name != "apart.xlsx"), path.name
        path.unlink()  # They are LibreOffice's now.


@pytest.mark.parametrize(
    ("formula", "reaches"),
    [
        ("SUM(S!A2:A7)", False),
        ("SUM(C2:Z2)+LOG10(4)", False),
        ('COUNTIF(S!B:B,"S!D2")', False),
        ("SUM(T[id])+SUM(T[[#All],[id]])+SUM(S!C9:F9)+[1]S!D2", False),
        ("SUM(s!$A$2:$D$2)", True),
        ("SUM('S'!E:E)", True),
        ("COUNTA(S!1:1)", True),
        ("SUM(S!A2:S!Z2)", True),
        ("SUM(S:other!D2)", True),
        ('INDIRECT("S!D"&2)', True),
        ("SUM(OFFSET(S!A2,0,0,1,9))", True),
        ("SUM(T)", True),
        ("SUM(T[])", True),
        ("COLUMNS(T[#Headers])", True),
    ],
)
def test_no_formula_sees_the_new_columns(save, tmp_path, formula, reaches):
    source = save("a.xlsx", {"S": tickets(), "other": [[f"={formula}"]]})
    edited(source, lambda book: book["S"].add_table(Table(1, "T", ref="A1:B7")))
    assert ("a formula or a validation" in labelled(source, tmp_path)[1]) == reaches


@pytest.mark.parametrize(("first", "reaches"), [("A2", True), ("$A2", False)])
def test_a_shared_formula_reaches_as_far_as_it_is_copied(save, rewrite, tmp_path, first, reaches):
    source = save("a.xlsx", {"S": tickets(), "other": [[f"=S!{first}"]]})
    rewrite(source, sheet2=lambda xml: xml.replace("<f>", '<f t="shared" si="0" ref="A1:D1">'))
    assert ("a formula or a validation" in labelled(source, tmp_path)[1]) == reaches


def test_texts_from_formulas_are_labelled_as_values(save, rewrite, tmp_path):
    def as_formulas(xml):
        cell = r'(<c r="B[2-7]") t="inlineStr"><is><t>([^<]*)</t></is>'
        return re.sub(cell, r'\1 t="str"><f>raw!A1</f><v>\2</v>', xml)

    source = rewrite(save("a.xlsx", {"S": tickets(), "raw": [["x"]]}), sheet1=as_formulas)
    output, notes = labelled(source, tmp_path)
    assert "come from formulas" in notes
    assert [row[1] for row in openpyxl.load_workbook(output)["S (fenlei)"].values][1:] == texts(6)


def test_formulas_with_no_saved_value(save, rewrite, tmp_path):
    with pytest.raises(FenleiError, match=r"no saved value \(.*B2\).*save it"):
        labelled(WORKBOOKS / "uncached.xlsx", tmp_path)
    for rows in ([['="a"'], ['="b"']], [["id", "原话"], [1, '="a"'], [2, '="b"']]):
        with pytest.raises(FenleiError, match="no saved value"):
            labelled(save("a.xlsx", rows), tmp_path)
    labels = save("a.xlsx", [["text", "label"], *([text, '="a"'] for text in texts(4))])
    with pytest.raises(FenleiError, match="4 cells, from B2"):
        read(rewrite(labels, sheet1=lambda xml: xml.replace("<v></v>", "<v>0</v>")))
    sums = save("a.xlsx", [["text", "sum"], *([text, "=1+1"] for text in texts(4))])
    assert "no saved value (4 cells, from B2)" in labelled(sums, tmp_path)[1]


def generated(seed, path):
    """A workbook with some of what people put around a table. Returns all its texts."""
    chance, book, wanted = random.Random(seed), openpyxl.Workbook(), []
    book.active.title = "汇总"
    titles = [
        "数据",
        "it's 1",
        "😀" * 15,
        "a long name that is the same 1",
        "a long name that is the same 2",
    ]
    for number, title in enumerate(chance.sample(titles, chance.randint(1, 3))):
        sheet, own = book.create_sheet(title), texts(chance.randint(4, 9), number)
        top, left = chance.randint(1, 3), chance.randint(1, 3)
        names = [
            "编号",
            "text",
            *chance.sample(["review", "Confidence", "日期"], chance.randint(0, 2)),
        ]
        values = [None, 7, 1.5, "=1+1", "<&>", datetime.date(2024, 1, 5)]
        rows = [[at, t, *chance.choices(values, k=len(names) - 2)] for at, t in enumerate(own)]
        for row, cells in enumerate([names, *rows], top):
            for column, value in enumerate(cells, left):
                sheet.cell(row, column, value)
        right, bottom = left + len(names) - 1, top + len(own)
        area = f"{get_column_letter(left)}{top}:{get_column_letter(right)}{bottom}"
        near, far = (get_column_letter(right + chance.randint(*by)) for by in ((1, 2), (3, 9)))
        beyond = f"{near}{top + 1}:{far}{top + 2}"
        on_sheet = f"{openpyxl.utils.quote_sheetname(title)}!{beyond}"
        if (shape := chance.choice(["plain", "table", "filter"])) == "table":
            sheet.add_table(Table(number + 1, f"Tickets{number}", ref=area))
        elif shape == "filter":
            sheet.auto_filter.ref = area
        match chance.randrange(14):
            case 0:
                sheet[f"{far}{top}"] = "备注"
            case 1:
                sheet.merge_cells(beyond)
            case 2:
                sheet.add_data_validation(DataValidation("list", '"是,否"', sqref=beyond))
            case 3:
                sheet[f"{near}{top + 1}"] = ArrayFormula(beyond, "=1")
            case 4:
                book["汇总"].cell(number + 1, 1, f"=SUM({on_sheet})")
            case 5:
                book.defined_names[f"spare{number}"] = DefinedName(
                    f"spare{number}", attr_text=on_sheet
                )
            case 6:
                sheet[f"{far}{bottom + 5000}"] = chance.choice([" ", 1])
            case 7:
                sheet[f"{near}{top + 2}"].number_format = "0.00"
        wanted += own
    book.active = 1
    book.save(path)
    return wanted


@pytest.mark.parametrize("seed", range(40))
def test_generated_workbooks(tmp_path, seed):
    wanted = generated(seed, source := tmp_path / "in.xlsx")
    assert not excel_rules.faults(source.read_bytes())
    output, _ = labelled(source, tmp_path, options=ReadOptions(sheet="all"))
    old, new = openpyxl.load_workbook(source), openpyxl.load_workbook(output)
    found = answers(new)
    assert sorted(cell.value[1:] for cell, _ in found) == sorted(wanted)
    for cell, row in found:
        sheet = cell.parent
        text = next(c for c in sheet[cell.row] if c.value == cell.value[1:])
        assert text.value in row
        for reference in filter(
            None, [sheet.auto_filter.ref, *dict(sheet.tables.items()).values()]
        ):
            assert excel_rules.box(reference)[2] >= cell.column + 3
        header = next(c.row for c, _ in found if c.parent is sheet) - 1
        assert all(sheet.cell(header, at).value for at in range(text.column, cell.column))
    for sheet in old:
        for place, cell in sheet._cells.items():
            if cell.value is not None and not isinstance(cell.value, ArrayFormula):
                renamed = "review_original" if cell.value == "review" else cell.value
                assert new[sheet.title].cell(*place).value in (cell.value, renamed)
    for formula in [
        *(c.value for c in old["汇总"]["A"]),
        *(n.value for n in old.defined_names.values()),
    ]:
        if reached := re.search(r"'(.*)'!([A-Z\d:]+)", formula or ""):
            cells = new[reached[1].replace("''", "'")][reached[2]]
            assert not any(cell.value for row in cells for cell in row)
    typed, trained = corrected_and_read(output, sheet="all")
    assert typed == trained


@pytest.fixture
def apart(save, tmp_path):
    """A workbook whose labelled rows are on `S (fenlei)`."""
    rows = tickets()
    rows[0] += [None, "备注"]
    return labelled(save("a.xlsx", rows), tmp_path)[0]


@pytest.mark.parametrize("sheet", [None, "S", 1, "S (fenlei)", "all"])
def test_the_labelled_sheet_is_read_in_place_of_its_original(apart, sheet):
    typed, trained = corrected_and_read(apart, sheet=sheet)
    assert typed == trained and "in place of S" in read(apart, sheet=sheet).notes[0]


def test_the_labelled_sheet_may_be_renamed_or_saved_in_another_format(apart, office):
    typed, _ = corrected_and_read(apart)
    for path in (*office("xls", apart), *office("ods", apart)):
        assert sorted(read(path).texts) == [text for text, _ in typed]
    edited(apart, lambda book: setattr(book["S (fenlei)"], "title", "已核对"))
    assert len(read(apart)) == len(read(*office("xlsx", apart))) == 6


def test_rows_added_to_the_original_are_not_passed_over(apart, tmp_path):
    edited(apart, lambda book: book["S"].append([7, "新来的一条投诉"]))
    with pytest.raises(FenleiError, match=r"S \(7 rows\).*S \(fenlei\) \(6 rows\)"):
        labelled(apart, tmp_path, "again.xlsx")
    output, notes = labelled(apart, tmp_path, "again.xlsx", options=ReadOptions(sheet="S"))
    assert "S (fenlei) 2" in notes and len(read(output, labelled=False, sheet="S")) == 7


def test_corrections_survive_a_second_round_on_a_new_sheet(save, tmp_path):
    source = edited(
        save("a.xlsx", tickets()), lambda b: b["S"].add_table(Table(1, "T", ref="A1:B7"))
    )
    typed, _ = corrected_and_read(first := labelled(source, tmp_path)[0])

    def answer(texts):
        return echo(texts).with_columns(predicted=pl.lit("乙"))

    annotate_file(first, tmp_path / "again.xlsx", answer)
    data = read(tmp_path / "again.xlsx")
    assert sorted(zip(data.texts, data.labels, strict=True)) == typed


def test_a_labelled_sheet_of_an_earlier_release_is_read_once(save):
    title = "一个很长的工作表名称" * 3
    header = ["column 1", "predicted", "confidence", "review", "corrected"]
    copy = [header, *([text, "甲", 0.5, True, "乙"] for text in texts(6))]
    path = save("a.xlsx", {title: [[text] for text in texts(6)], f"{title[:22]} (fenlei)": copy})
    assert read(path).labels == ["乙"] * 6


def test_a_sheet_of_its_own_keeps_types_and_formats(save, tmp_path):
    day = datetime.datetime(2024, 1, 5, 8, 30)
    rows = [[7, 0.25, day, "#N/A", True, text] for text in texts(6)]

    def dress(book):
        book.epoch = openpyxl.utils.datetime.MAC_EPOCH
        book["S"]["A1"].number_format, book["S"]["B1"].number_format = "000", "0%"
        book["S"].merge_cells("A1:A2")
        book["S"].column_dimensions["E"].hidden = True

    output, _ = labelled(edited(save("a.xlsx", rows), dress), tmp_path)
    sheet = openpyxl.load_workbook(output)["S (fenlei)"]
    assert [[cell.value for cell in sheet[at]][:6] for at in (2, 3)] == rows[:2]
    assert [cell.number_format for cell in sheet[2]][:2] == ["000", "0%"]
    assert sheet["D2"].data_type == "e" and not sheet.merged_cells.ranges
    assert [name for name, each in sheet.column_dimensions.items() if each.hidden] == ["E"]


def test_xls_and_ods_keep_each_sheet(save, office, tmp_path):
    day = datetime.datetime(2024, 1, 5, 8, 30)
    cover = [["导出  说明"], [None, day, 0.25, "两\n行", datetime.time(8, 30)]]
    sheets = {"封面": cover, "一月": tickets(1), "二月": [[t] for t in texts(25)], "旧": [["x"]]}

    def dress(book):
        book["封面"].merge_cells("A1:C1")
        book["封面"]["C2"].number_format, book["旧"].sheet_state = "0%", "hidden"

    source = edited(save("a.xlsx", sheets), dress)
    for path in (*office("xls", source), *office("ods", source)):
        output, notes = labelled(path, tmp_path, options=ReadOptions(sheet="all"))
        book = openpyxl.load_workbook(output)
        assert book.sheetnames == [*sheets, "二月 (fenlei)"] and "Formulas became" in notes
        assert [cell.value for cell in book["封面"][2]] == cover[1]
        assert book["封面"]["A1"].value == "导出  说明" and "%" in book["封面"]["C2"].number_format
        assert (str(book["封面"].merged_cells), book["旧"].sheet_state) == ("A1:C1", "hidden")
        assert book["一月"]["C2"].value == f"→{texts(1, 1)[0]}"
        typed, trained = corrected_and_read(output, sheet="all")
        assert typed == trained and len(typed) == 31


@pytest.mark.parametrize(("language", "column"), [("en", "sheet"), ("zh", "工作表")])
def test_sheets_in_one_csv_are_named_and_may_differ(save, tmp_path, language, column):
    later = [["留言", "来源"], *([text, f"{at}号窗口"] for at, text in enumerate(texts(4, 2)))]
    legend = [
        ["名称", "描述"],
        *([name, text] for name, text in zip(["id", "text", "x"], texts(3), strict=True)),
    ]
    source = save(
        "a.xlsx", {"一月": tickets(1) + tickets(3)[1:] * 4, "二月": later, "字段": legend}
    )
    every = {"options": ReadOptions(sheet="all"), "language": language}
    output, notes = labelled(source, tmp_path, "out.csv", **every)
    frame = pl.read_csv(output)
    assert frame.columns[:4] == ["id", "text", "留言", "来源"] and "字段" in notes
    assert frame[column].to_list() == ["一月"] * 30 + ["二月"] * 4
    assert frame["留言"].drop_nulls().to_list() == texts(4, 2)
    with pytest.raises(FenleiError, match="unchecked prediction"):  # The sheet is no label.
        read(save("b.csv", frame.drop("留言", "来源", "id").write_csv()))


def test_dropping_rows_keeps_the_sheets_apart(save, tmp_path):
    def first_only(texts):
        return echo(texts).with_columns((pl.int_range(len(texts)) == 0).alias(KEPT))

    source, output = save("a.xlsx", {"A": tickets(1), "B": tickets(2)}), tmp_path / "out.xlsx"
    annotate_file(source, output, first_only, options=ReadOptions(sheet="all"), drops_rows=True)
    assert {sheet.title: sheet.max_row for sheet in openpyxl.load_workbook(output)} == {
        "A": 2,
        "B": 2,
    }


@pytest.mark.parametrize("value", [" ", 1, "最后一行还有一条投诉没有处理"])
@pytest.mark.parametrize("corner", ["B1048576", "XFD1048576", "XFD3"])
def test_a_far_cell_costs_no_more_than_a_near_one(save, tmp_path, corner, value):
    source = edited(save("a.xlsx", tickets()), lambda book: book["S"].__setitem__(corner, value))
    tracemalloc.start()
    done = annotate_file(source, tmp_path / "out.xlsx", echo)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 20e6 and done.rows == 6 + (corner == "B1048576" and value != " ")
    assert (corner in " ".join(done.notes)) == (corner != "B1048576" and value != " ")
    assert read(source, labelled=False).texts[:6] == texts(6)


def test_a_far_cell_in_ods_and_xls_changes_no_other(save, office):
    def fill(book, corner=None):
        sheet, day = book["S"], datetime.datetime(2025, 3, 1)
        kinds = [day.date(), day.replace(hour=9), datetime.time(9, 30), True, "=NA()", 1.5, 7]
        for column, value in enumerate(kinds, 5):
            sheet.cell(1, column, f"c{column}")
            sheet.cell(2, column, value)
        sheet["K2"].number_format = "000"
        sheet.merge_cells("E2:E4")
        book.create_sheet("藏").sheet_state = "hidden"
        book["藏"]["A1"] = "text"
        if corner:
            sheet[corner] = 1

    near = edited(save("near.xlsx", tickets()), fill)
    far = edited(save("far.xlsx", tickets()), lambda book: fill(book, "IV65536"))
    for kind in ("ods", "xls"):
        paths = office(kind, near, far)
        tracemalloc.start()
        (plain,), (found,) = (tables_of(str(each), ReadHints(ReadOptions())) for each in paths)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert found.frame.equals(plain.frame) and found.original.equals(plain.original)
        assert peak < 50e6 and "IV65536" in found.notes[0]


def test_cells_strewn_over_a_whole_sheet_are_refused(save):
    def strew(book):
        for at in range(1, 4000):
            book["S"].cell(at + 10, at, 1)

    with pytest.raises(FenleiError, match="Delete the stray cells"):
        read(edited(save("a.xlsx", tickets()), strew))


def test_formatted_empty_rows_are_copied_and_not_parsed(save, rewrite, tmp_path):
    empty = "".join(f'<row r="{n}" ht="20"><c r="A{n}" s="0"/></row>' for n in range(8, 20_000))
    source = save("a.xlsx", tickets())
    rewrite(source, sheet1=lambda xml: xml.replace("</sheetData>", f"{empty}</sheetData>"))
    output, notes = labelled(source, tmp_path)
    assert empty.encode() in zipfile.ZipFile(output).read("xl/worksheets/sheet1.xml") and not notes


@pytest.mark.parametrize(
    ("name", "part", "old", "new", "fault"),
    [
        (
            "plain-filter",
            "sheet1",
            'autoFilter ref="A1:B',
            'autoFilter ref="A1:F',
            "its name differ",
        ),
        ("plain-filter", "sheet1", 'sortState ref="A2:B', 'sortState ref="A2:A', "sortState"),
        ("filter-beside-table", "sheet1", "A1:B25", "A1:K25", "a table overlaps"),
        ("no-header-last-row", "sheet1", 'r="1048576"', 'r="1048577"', "too far"),
        ("no-header-spill", "sheet1", "<f .*</f>", "", "cm without"),
        ("formula-header", "sheet1", "<f>.*</f>", "", "stale calcChain"),
        ("emoji-title", "workbook.xml", "2026", "2026 all", "bad sheet name"),
        ("table-case", "table1", '"review"', '"review_original"', "a table column twice"),
        ("table-case", "table1", '"review"', '"x"', "not the table's"),
        (
            "dv-right",
            "sheet1",
            "(<dataValidation .*</dataValidation>)",
            r"\1\1",
            "validations overlap",
        ),
        ("dv-right", "sheet1", '<c r="A2"', '<c r="A2" s="99"', "no such style"),
        ("dv-right", "workbook.xml.rels", '/theme"', '/vbaProject"', "macros in an xlsx"),
    ],
)
def test_the_checker_finds_each_broken_rule(rewrite, name, part, old, new, fault):
    source = WORKBOOKS / f"{name}.xlsx"
    broken = rewrite(source, io.BytesIO(), **{part: lambda xml: re.sub(old, new, xml)})
    assert not excel_rules.faults(source.read_bytes())
    assert fault in " ".join(excel_rules.faults(broken.getvalue()))
