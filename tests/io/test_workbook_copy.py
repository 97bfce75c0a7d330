"""From xlsx to xlsx, columns are added and nothing else changes."""

import csv
import re
import zipfile

import openpyxl
import pytest
from lxml import etree

from fenlei import FenleiError, read
from fenlei.review.annotate import annotate_file

CLASSES = ["物流", "退货"]
ADDED = ["predicted", "confidence", "review", "corrected"]
STRICT = {
    "schemas.openxmlformats.org/spreadsheetml/2006/main": "purl.oclc.org/ooxml/spreadsheetml/main",
    "schemas.openxmlformats.org/officeDocument/2006/relationships": (
        "purl.oclc.org/ooxml/officeDocument/relationships"
    ),
}


def parts(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def changed(old, new):
    before, after = parts(old), parts(new)
    return {name for name in before | after if before.get(name) != after.get(name)}


def cells(path, part="xl/worksheets/sheet1.xml"):
    found = etree.fromstring(parts(path)[part]).iter("{*}c")
    return {cell.get("r"): etree.tostring(cell, method="c14n") for cell in found}


def to_strict(text):
    for old, new in STRICT.items():
        text = text.replace(old, new)
    return text


@pytest.fixture
def label(model):
    def copy(source, extension="xlsx", choices=CLASSES, **options):
        output = source.with_name(f"{source.stem}-out.{extension}")
        copy.notes = annotate_file(source, output, model, choices=choices, **options).notes
        return output

    return copy


@pytest.fixture
def live(save, exports):
    return save("live.xlsx", (exports / "live-workbook.xlsx").read_bytes())


@pytest.fixture
def plain(save, pairs):
    return save("a.xlsx", [["id", "text"], *([at, text] for at, (text, _) in enumerate(pairs))])


def test_only_the_sheet_its_table_and_the_styles_change(live, label):
    output = label(live)
    sheet = "xl/worksheets/sheet1.xml"
    assert changed(live, output) == {sheet, "xl/tables/table1.xml", "xl/styles.xml"}
    assert cells(live).items() < cells(output).items()
    assert re.search(rb"<dataValidations.*<pageMargins.*<x14:dataValidation ", parts(output)[sheet])
    table = openpyxl.load_workbook(output)["明细"].tables["Tickets"]
    assert (table.ref, table.autoFilter.ref, table.column_names[6:]) == ("A1:J31", "A1:J31", ADDED)


@pytest.mark.parametrize(
    "changes",
    [
        {"every": to_strict},
        {"styles": lambda text: re.sub("<fill>.*?</fill>", "<fill/>", text)},
        {"styles": lambda text: re.sub("<fills.*</fills>|<cellXfs.*</cellXfs>", "", text)},
        {"sheet1": lambda text: re.sub(r' r="\w+"', "", text)},
        {
            "sheet1": lambda text: re.sub(r"<(/?)(?=\w)", r"<\1x:", text).replace(
                "xmlns=", "xmlns:x="
            )
        },
        {"sheet1": lambda text: text.replace("</row>", '<c r="D1" s="0"/></row>', 1)},
        {"sheet1": lambda text: text.replace('"', "'").replace("><c", ">\n  <c")},
        {"sheet1": lambda text: text.replace("</row>", '</row><!-- <row r="9"> -->')},
    ],
    ids=[
        "strict",
        "empty fill",
        "no styles",
        "no addresses",
        "prefixes",
        "a blank cell",
        "laid out",
        "comments",
    ],
)
@pytest.mark.parametrize("choices", [CLASSES, ["a, b"]])
def test_other_ways_to_write_a_workbook(plain, rewrite, label, pairs, changes, choices):
    output = label(rewrite(plain, **changes), choices=choices)
    with pytest.raises(FenleiError, match=r"6 skipped \(an unchecked prediction"):
        read(output)
    assert read(output, labelled=False).texts == [text for text, _ in pairs]
    assert not label.notes


def test_a_space_between_runs_of_rich_text(plain, rewrite, label):
    runs = '<r><t>not</t></r><r><t xml:space="preserve"> </t></r><r><rPr><b/></rPr><t>ok</t></r>'
    rewrite(plain, every=lambda text: re.sub("<t>(?!id<|text<)[^<]*</t>", runs, text))
    assert read(label(plain), labelled=False).texts[0] == "not ok"


def test_corrected_stays_editable_on_a_protected_sheet(plain, label):
    book = openpyxl.load_workbook(plain)
    book.active.protection.sheet = True
    book.save(plain)
    sheet = openpyxl.load_workbook(label(plain)).active
    assert sheet.protection.sheet
    assert [cell.protection.locked for cell in sheet[2]] == [True] * 5 + [False]


def test_macros(plain, rewrite, label, save):
    link = '<Relationship Id="v" Type="http://x/relationships/vbaProject" Target="vbaProject.bin"/>'
    source = rewrite(
        plain,
        plain.with_suffix(".xlsm"),
        Content_Types=lambda text: text.replace(
            "openxmlformats-officedocument.spreadsheetml.sheet.main",
            "ms-excel.sheet.macroEnabled.main",
        ).replace("<Default ", '<Default Extension="bin" ContentType="vba"/><Default ', 1),
        **{
            "workbook.xml.rels": lambda text: text.replace(
                "<Relationship ", link + "<Relationship ", 1
            )
        },
    )
    with zipfile.ZipFile(source, "a") as archive:
        archive.writestr("xl/vbaProject.bin", b"macros")
    assert changed(source, label(source, "xlsm")) == {"xl/worksheets/sheet1.xml", "xl/styles.xml"}
    assert not re.search(b"macro|vbaProject", b"".join(parts(label(source)).values()))
    assert "write .xlsm" in label.notes[0]
    with pytest.raises(FenleiError, match=r"Write \.xlsx"):
        label(save("a.txt", "one\n"), "xlsm")


def test_a_sheet_without_a_header_is_labelled_on_a_new_one(save, pairs, label):
    rows = [[at * 3, text, f"=A{at + 1}*2"] for at, (text, _) in enumerate(pairs)]
    source = save("a.xlsx", {"数据": rows, "汇总": [["=SUM(数据!A1:A6)"]]})
    output = label(source, language="zh")
    assert cells(source) == cells(output) and "xl/worksheets/sheet2.xml" not in changed(
        source, output
    )
    book = openpyxl.load_workbook(output)
    assert book.sheetnames == ["数据", "汇总", "数据 (fenlei)"]
    assert [cell.value for cell in book.active[1]][1:3] == ["第 2 列", "预测类别"]
    book.active["F3"] = "物流"
    book.save(output)
    assert (read(output).texts, read(output).labels) == ([pairs[1][0]], ["物流"])


def test_the_loop_through_libreoffice(live, plain, save, pairs, rewrite, label, office):
    """It saves a workbook, then opens the labelled copies and works out their formulas."""
    (saved,) = office("xlsx", live)
    strict = rewrite(plain, every=to_strict)
    headless = save("headless.xlsx", [[text] for text, _ in pairs])
    many = [f"class, number {n}" for n in range(300)]
    copies = [label(saved, language="zh"), label(strict, choices=many), label(headless)]
    assert changed(saved, copies[0]) <= {
        "xl/worksheets/sheet1.xml",
        "xl/tables/table1.xml",
        "xl/styles.xml",
    }
    tick = r'\1 t="inlineStr"><is><t>√</t></is></c>'
    rewrite(
        copies[0],
        sheet1=lambda text: re.sub(r'(<c r="J2" s="\d+")/>', tick, text),
        sheet2=lambda text: re.sub("<v>495</v>", "", text),
    )
    again = office("xlsx", *copies)
    summary = openpyxl.load_workbook(again[0], data_only=True)["汇总"]
    assert [summary["A1"].value, summary["A2"].value] == [495, 495]
    assert openpyxl.load_workbook(again[0])["明细"]["D2"].value == "=C2*2"
    assert (read(again[0]).rows, read(again[0]).labels) == ([2], ["物流"])
    for path in again[1:]:
        sheet = openpyxl.load_workbook(path).active
        assert [row[-4] for row in sheet.values] == ["predicted", *(label for _, label in pairs)]
        assert len(sheet.data_validations.dataValidation) == 1


def test_other_formats_get_what_the_user_saw(save, rewrite, label, office):
    source = save("a.xlsx", [["id", "day", "ward", "text"], [7, 45296, "#N/A", "我要退货"]])
    book = openpyxl.load_workbook(source)
    book.active["A2"].number_format, book.active["B2"].number_format = "000000", "0%"
    book.save(source)
    rewrite(source, styles=lambda text: text.replace('numFmtId="9"', 'numFmtId="31"'))
    for path in (source, *office("xls", source), *office("ods", source)):
        with label(path, "csv").open(encoding="utf-8-sig") as file:
            assert list(csv.reader(file))[1][:3] == ["000007", "2024-01-05", "#N/A"]
    kept = openpyxl.load_workbook(label(source, keep="day")).active["A2"]
    assert kept.is_date and str(kept.value).startswith("2024-01-05")
