"""What Excel asks of a workbook before it opens one without repair.

This shares no code with fenlei. It is written from ECMA-376 and Excel's stated limits, and has not
been compared with Excel itself.
"""

import io
import posixpath
import re
import zipfile
from itertools import combinations

from lxml import etree
from openpyxl.utils import column_index_from_string, range_boundaries

ROWS, COLUMNS = 1_048_576, 16_384
SHEET_ORDER = (
    "sheetPr dimension sheetViews sheetFormatPr cols sheetData sheetCalcPr sheetProtection "
    "protectedRanges scenarios autoFilter sortState dataConsolidate customSheetViews mergeCells "
    "phoneticPr conditionalFormatting dataValidations hyperlinks printOptions pageMargins "
    "pageSetup headerFooter rowBreaks colBreaks customProperties cellWatches ignoredErrors "
    "smartTags drawing legacyDrawing legacyDrawingHF picture oleObjects controls webPublishItems "
    "tableParts extLst"
)
BOOK_ORDER = (
    "fileVersion fileSharing workbookPr workbookProtection bookViews sheets functionGroups "
    "externalReferences definedNames calcPr oleSize customWorkbookViews pivotCaches smartTagPr "
    "smartTagTypes webPublishing fileRecoveryPr webPublishObjects extLst"
)
STYLE_ORDER = (
    "numFmts fonts fills borders cellStyleXfs cellXfs cellStyles dxfs tableStyles colors extLst"
)
ERRORS = {"#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#N/A"}


def faults(content, extension=None):
    """Each broken rule, in words. `extension` is the one under which the file is saved."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return Check(archive, extension).faults


def is_fenleis(content):
    """Every workbook that fenlei writes has its tint among the styles."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return b"FFFFF2CC" in archive.read("xl/styles.xml")
    except (zipfile.BadZipFile, KeyError):
        return False


def box(reference):
    left, top, right, bottom = range_boundaries(reference.replace("$", ""))
    return left or 1, top or 1, right or COLUMNS, bottom or ROWS


def overlap(one, other):
    return one[0] <= other[2] and other[0] <= one[2] and one[1] <= other[3] and other[1] <= one[3]


def inside(inner, outer):
    return all(outer[at] <= inner[at] <= inner[at + 2] <= outer[at + 2] for at in (0, 1))


def units(text):
    return len(text.encode("utf-16-le")) // 2


def unescaped(text):
    return re.sub(r"_x([0-9A-Fa-f]{4})_", lambda found: chr(int(found[1], 16)), text)


def text_of(element):
    runs = (*element.iterfind("{*}t"), *element.iterfind("{*}r/{*}t"))
    return unescaped("".join(run.text or "" for run in runs))


def are_distinct(values):
    values = list(values)
    return len(set(values)) == len(values)


class Check:
    def __init__(self, archive, extension):
        self.faults, self.formulas, self.tables, self.filters = [], set(), [], {}
        self.names = archive.namelist()
        self.trees = {
            name: etree.fromstring(archive.read(name), etree.XMLParser(huge_tree=True))
            for name in self.names
            if name.endswith((".xml", ".rels"))
        }
        self.book_part = self.linked("", "officeDocument")[0]
        self.book = self.trees[self.book_part]
        self.entries = self.book.findall("{*}sheets/{*}sheet")
        self.titles = [entry.get("name") for entry in self.entries]
        self.strings = [
            text_of(item)
            for part in self.linked(self.book_part, "sharedStrings")
            for item in self.trees[part].iterfind("{*}si")
        ]
        self.check_package(extension)
        self.check_styles()
        self.check_sheets()
        self.check_names()
        for part in self.linked(self.book_part, "calcChain"):
            sheet = None
            for cell in self.trees[part]:
                sheet = cell.get("i", sheet)
                self.need((sheet, *box(cell.get("r"))[:2]) in self.formulas, "stale calcChain")

    def need(self, holds, fault):
        if not holds and fault not in self.faults:
            self.faults.append(fault)

    def links(self, part):
        folder, name = posixpath.split(part)
        return {
            link.get("Id"): (
                link.get("Type").rpartition("/")[2],
                posixpath.normpath(posixpath.join("/", folder, link.get("Target")))[1:],
            )
            for link in self.trees.get(posixpath.join(folder, "_rels", f"{name}.rels"), ())
            if link.get("TargetMode") != "External"
        }

    def linked(self, part, kind):
        return [target for own, target in self.links(part).values() if own == kind]

    def in_order(self, root, order):
        order, tags = order.split(), [etree.QName(each).localname for each in root.iterfind("*")]
        places = [order.index(tag) for tag in tags if tag in order]
        self.need(places == sorted(places), f"sections out of order: {tags}")
        self.need(are_distinct(t for t in tags if t in order and "cond" not in t), "section twice")
        for each in root.iterfind("*[@count]"):
            self.need(int(each.get("count")) == len(each), f"wrong count in {each.tag}")

    def check_package(self, extension):
        types = self.trees["[Content_Types].xml"]
        stated = {e.get("PartName")[1:]: e.get("ContentType") for e in types if e.get("PartName")}
        endings = {each.get("Extension") for each in types}
        self.need(are_distinct(map(str.lower, self.names)), "a part twice")
        self.need(stated.keys() <= set(self.names), "a content type without its part")
        for name in ("", *self.names):
            has_type = name in stated or name.rpartition(".")[2] in endings
            self.need(has_type or name[-1:] in ("", "/"), f"{name} has no content type")
            for kind, target in self.links(name).values():
                self.need(target in self.names, f"{target} is missing")
                if kind in ("worksheet", "table", "styles"):
                    self.need(stated.get(target, "").endswith(f".{kind}+xml"), f"type of {target}")
        has_macro_type = "macroEnabled" in stated[self.book_part]
        kinds = {kind for kind, _ in self.links(self.book_part).values()}
        has_macros = kinds & {"vbaProject", "xlMacrosheet", "xlIntlMacrosheet"}
        self.need(has_macro_type or not has_macros, "macros in an xlsx file")
        self.need(extension in (None, "xlsm" if has_macro_type else "xlsx"), "wrong extension")

    def check_styles(self):
        self.styles = 1
        for root in map(self.trees.get, self.linked(self.book_part, "styles")):
            self.in_order(root, STYLE_ORDER)
            numbers = [int(each.get("numFmtId")) for each in root.iterfind("{*}numFmts/*")]
            self.need(are_distinct(numbers), "a number format twice")
            styles = root.findall("{*}cellXfs/{*}xf")
            self.styles = len(styles)
            self.need(self.styles <= 65_490, "too many styles")
            for style in styles:
                number = int(style.get("numFmtId", 0))
                self.need(number < 164 or number in numbers, "no such number format")
                for kind in ("font", "fill", "border"):
                    there = len(root.findall(f"{{*}}{kind}s/*"))
                    self.need(int(style.get(f"{kind}Id", 0)) < there, f"no such {kind}")

    def check_sheets(self):
        self.in_order(self.book, BOOK_ORDER)
        for title in self.titles:
            is_odd = re.search(r"[\[\]:*?/\\]|^'|'$", title) or title.lower() == "history"
            self.need(0 < units(title) <= 31 and not is_odd, f"bad sheet name {title}")
        self.need(are_distinct(map(str.casefold, self.titles)), "a sheet name twice")
        self.need(are_distinct(e.get("sheetId") for e in self.entries), "a sheet id twice")
        shown = [at for at, e in enumerate(self.entries) if e.get("state", "visible") == "visible"]
        view = self.book.find("{*}bookViews/{*}workbookView")
        active = 0 if view is None else int(view.get("activeTab", 0))
        self.need(active in shown, "the active sheet is hidden or missing")
        for place, entry in enumerate(self.entries):
            key = next(value for name, value in entry.items() if name.endswith("}id"))
            kind, part = self.links(self.book_part)[key]
            if kind == "worksheet":
                self.check_sheet(place, entry.get("sheetId"), part)
        for key in ("id", "displayName"):
            self.need(are_distinct(t.get(key).lower() for t in self.tables), f"table {key} twice")

    def check_sheet(self, place, sheet_id, part):
        root = self.trees[part]
        self.in_order(root, SHEET_ORDER)
        for name in ("cols", "mergeCells", "dataValidations", "sheetViews"):
            self.need(all(map(len, root.iterfind(f"{{*}}{name}"))), f"empty {name}")
        last = 0
        for column in root.iterfind("{*}cols/*"):
            self.need(last < int(column.get("min")) <= int(column.get("max")) <= COLUMNS, "cols")
            last = int(column.get("max"))
        texts, arrays = self.check_cells(root, sheet_id)
        merges = [box(each.get("ref")) for each in root.iterfind("{*}mergeCells/*")]
        self.need(not any(overlap(*pair) for pair in combinations(merges, 2)), "merges overlap")
        tables = [self.trees[each] for each in self.linked(part, "table")]
        areas = [box(table.get("ref")) for table in tables]
        for own in root.iterfind("{*}autoFilter[@ref]"):
            self.check_filter(own)
            self.filters[place] = box(own.get("ref"))
        others = [*merges, *arrays, *filter(None, [self.filters.get(place)])]
        for at, table in enumerate(tables):
            self.check_table(table, texts)
            clash = any(overlap(areas[at], other) for other in others + areas[:at])
            self.need(not clash, "a table overlaps a table, filter, merge or array")
        self.tables += tables
        self.check_validations(root)

    def check_cells(self, root, sheet_id):
        texts, arrays, plain, row = {}, [], [], 0
        for element in root.iterfind("{*}sheetData/{*}row"):
            number, column = int(element.get("r", row + 1)), 0
            self.need(row < number <= ROWS, f"row {number} is out of order or too far")
            row = number
            for cell in element.iterfind("{*}c"):
                address = re.fullmatch(r"([A-Z]+)(\d+)", cell.get("r", ""))
                at = column_index_from_string(address[1]) if address else column + 1
                self.need(column < at <= COLUMNS, "a cell is out of order or too far")
                self.need(not address or int(address[2]) == row, "a cell in another's row")
                self.need(int(cell.get("s", 0)) < self.styles, "no such style")
                column, formula = at, cell.find("{*}f")
                self.need(formula is not None or not cell.get("cm"), "cm without a formula")
                if formula is not None:
                    self.formulas.add((sheet_id, column, row))
                    area = box(formula.get("ref", "A1"))
                    if formula.get("t") == "array" and area[:2] != area[2:]:
                        arrays.append(area)
                elif (text := self.text_in(cell)) is not None:
                    self.need(units(text) <= 32_767, "a text is too long")
                    texts[column, row] = text
                    plain += [(column, row) * 2] * (cell.get("t") == "inlineStr")
        self.need(not any(inside(c, a) for a in arrays for c in plain), "text inside an array")
        return texts, arrays

    def text_in(self, cell):
        kind, value = cell.get("t", "n"), cell.findtext("{*}v")
        if kind == "inlineStr" and len(cell):
            return text_of(cell.find("{*}is"))
        if value and kind == "s":
            self.need(int(value) < len(self.strings), "no such shared string")
            return "".join(self.strings[int(value) : int(value) + 1])
        if value:
            is_number = re.fullmatch(r"-?\d*\.?\d+(?:[eE][-+]?\d+)?", value)
            allowed = {"n": is_number, "b": value in ("0", "1"), "e": value in ERRORS}
            self.need(allowed.get(kind, True), f"{value} is no value of type {kind}")
        return None

    def check_filter(self, element):
        area = box(element.get("ref"))
        self.need(inside(area, (1, 1, COLUMNS, ROWS)), "a filter leaves the sheet")
        for column in element.iterfind("{*}filterColumn"):
            self.need(int(column.get("colId")) <= area[2] - area[0], "a criterion past its filter")
        for state in (*element.iterfind("{*}sortState"), *element.itersiblings("{*}sortState")):
            self.need(box(state.get("ref"))[::2] == area[::2], "sortState and filter differ")

    def check_table(self, table, texts):
        left, top, right, _ = area = box(table.get("ref"))
        columns = table.find("{*}tableColumns")
        names = [unescaped(column.get("name")) for column in columns]
        self.need(len(names) == right - left + 1 == int(columns.get("count", len(names))), "width")
        self.need(are_distinct(map(str.casefold, names)), "a table column twice")
        self.need(are_distinct(column.get("id") for column in columns), "a column id twice")
        if table.get("headerRowCount") != "0":
            heads = [texts.get((column, top)) for column in range(left, right + 1)]
            self.need(heads == names, f"headers {heads} are not the table's {names}")
        for own in table.iterfind("{*}autoFilter"):
            self.check_filter(own)
            self.need(box(own.get("ref"))[:3] == area[:3], "a table and its filter differ")

    def check_validations(self, root):
        areas = []
        for rule in root.iter("{*}dataValidation"):
            own = list(map(box, (rule.get("sqref") or rule.findtext("{*}sqref")).split()))
            self.need(all(inside(each, (1, 1, COLUMNS, ROWS)) for each in own), "a rule's range")
            self.need(not any(overlap(a, b) for a in own for b in areas), "validations overlap")
            areas += own
            formula = rule.findtext("{*}formula1") or ""
            self.need(not formula.startswith('"') or units(formula) <= 257, "a list is too long")
            self.check_sheet_named(formula)

    def check_sheet_named(self, formula):
        if found := re.match(r"'((?:[^']|'')+)'!|(\w+)!", formula):
            title = found[2] or found[1].replace("''", "'")
            self.need(title in self.titles, f"no sheet for {formula}")

    def check_names(self):
        names = self.book.findall("{*}definedNames/*")
        keys = ((name.get("name").lower(), name.get("localSheetId")) for name in names)
        self.need(are_distinct(keys), "a name twice")
        for name in names:
            place = int(name.get("localSheetId", -1))
            self.need(place < len(self.titles), "a name of no sheet")
            self.need(re.fullmatch(r"[^\W\d][\w.]{0,254}", name.get("name")), "a bad name")
            self.check_sheet_named(name.text)
            if name.get("name") == "_xlnm._FilterDatabase" and place in self.filters:
                area = box(name.text.rpartition("!")[2])
                self.need(area == self.filters[place], "a filter and its name differ")
