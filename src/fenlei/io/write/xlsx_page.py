"""A worksheet that is laid out to be printed: headings, tables and Excel's own charts."""

import io
from collections.abc import Mapping, Sequence
from math import ceil
from typing import IO, Any

import polars as pl
from openpyxl import Workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.chart import BarChart, LineChart, Reference, Series
from openpyxl.chart.data_source import AxDataSource, StrRef
from openpyxl.chart.label import DataLabelList
from openpyxl.chart.shapes import GraphicalProperties
from openpyxl.drawing.line import LineProperties
from openpyxl.drawing.spreadsheet_drawing import AnchorMarker, TwoCellAnchor
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.utils import get_column_letter, quote_sheetname
from openpyxl.worksheet.pagebreak import Break

from fenlei.io.formats.ooxml import Area, Package
from fenlei.io.write.xlsx_new import NewSheet, OutputBook

COLUMNS = 8
_FIRST_WIDTH, _WIDTH = 30, 11  # In letters.
_LINE, _PAGE = 16, 800  # In points. The page is scaled to fit A4's width.
_LONGEST_CELL = 1000
_COLOURS = ("2F6DB5", "D9822B", "3E9651", "B5443C", "7B5EA7", "6B6B6B")
_DASHES = ("solid", "solid", "solid", "dash", "dash", "dash")
_RULE = Border(bottom=Side("thin", color="FFBFBFBF"))
_HEADER_FILL = PatternFill("solid", fgColor="FFE8EEF6")


class Page:
    """Each call adds below what is there."""

    def __init__(self, title: str) -> None:
        self._book = Workbook()
        self._sheet = sheet = self._book.active
        self._row, self._used = 0, 0.0
        sheet.title, sheet.sheet_view.showGridLines = title, False
        for column in range(1, COLUMNS + 1):
            width = _FIRST_WIDTH if column == 1 else _WIDTH
            sheet.column_dimensions[get_column_letter(column)].width = width
        sheet.page_setup.paperSize, sheet.page_setup.fitToHeight = sheet.PAPERSIZE_A4, 0
        sheet.sheet_properties.pageSetUpPr.fitToPage = True
        margins = sheet.page_margins
        margins.left = margins.right = margins.top = 0.6
        margins.bottom, margins.footer = 0.7, 0.3
        sheet.oddFooter.center.text = "&P"

    def paragraph(self, text: str, size: int = 10, bold: bool = False) -> None:
        width = (_FIRST_WIDTH + _WIDTH * (COLUMNS - 1)) * 10 / size
        self._add_row(_lines(text, width) * _LINE * size / 10)
        self._put(1, text, Font("Calibri", size, b=bold))
        self._sheet.merge_cells(None, self._row, 1, self._row, COLUMNS)

    def heading(self, text: str, lines_below: int) -> None:
        """It starts a page if what follows would not fit on this one."""
        self._keep_together(lines_below + 3)
        self._add_row(_LINE / 2)
        self.paragraph(text, 12, bold=True)

    def table(self, columns: Mapping[str, Sequence[Any]], formats: Sequence[str] = ()) -> Area:
        """Returns where its body is. A narrow table's first column spans the room that is left."""
        span, rows = (
            COLUMNS - len(columns) + 1,
            [list(columns), *zip(*columns.values(), strict=True)],
        )
        widths = [_FIRST_WIDTH + _WIDTH * (span - 1), *[_WIDTH] * (len(columns) - 1)]
        for at, cells in enumerate(rows):
            lines = (_lines(c, w) for c, w in zip(cells, widths, strict=True) if isinstance(c, str))
            self._add_row(_LINE * max(lines, default=1))
            for column, value in enumerate([cells[0], *[None] * (span - 1), *cells[1:]], 1):
                cell = self._put(column, value, Font("Calibri", 10, b=not at))
                cell.border, place = _RULE, column - span
                if not at:
                    cell.fill = _HEADER_FILL
                elif 0 < place < len(formats):
                    cell.number_format = formats[place]
            if span > 1:
                self._sheet.merge_cells(None, self._row, 1, self._row, span)
        return Area(self._row - len(rows) + 2, span + 1, self._row, COLUMNS)

    def bars(self, body: Area, rows: int) -> None:
        """A chart of the first numbers in a table's first rows."""
        chart, last = BarChart(barDir="bar", gapWidth=50, varyColors=False), body.top + rows - 1
        bars = Series(Reference(self._sheet, body.left, body.top, body.left, last))
        bars.cat = _names(self._sheet.title, body.top, last)
        bars.graphicalProperties = GraphicalProperties(solidFill=_COLOURS[0])
        hidden = dict.fromkeys(
            ("showSerName", "showCatName", "showLegendKey", "showPercent"), False
        )
        bars.dLbls = DataLabelList(showVal=True, **hidden)
        chart.series.append(bars)
        chart.legend, chart.x_axis.scaling.orientation = None, "maxMin"
        chart.x_axis.tickLblSkip, chart.y_axis.majorGridlines = 1, None
        chart.x_axis.delete, chart.y_axis.delete = False, True
        self._place(chart, rows + 3)

    def lines(self, title: str, rows: int, columns: Sequence[int]) -> None:
        """A chart of these columns of another sheet, whose first column names its rows."""
        chart = LineChart(varyColors=False)
        for column, colour, dash in zip(columns, _COLOURS, _DASHES, strict=False):
            cells = Area(1, column, rows + 1, column).on(title)
            line = Series(Reference(range_string=cells), title_from_data=True)
            line.cat, line.smooth, line.marker.symbol = _names(title, 2, rows + 1), False, "none"
            line.graphicalProperties.line = LineProperties(22000, solidFill=colour, prstDash=dash)
            chart.series.append(line)
        chart.x_axis.delete = chart.y_axis.delete = chart.legend.overlay = False
        chart.y_axis.majorGridlines.spPr = GraphicalProperties(
            ln=LineProperties(solidFill="E0E0E0")
        )
        chart.legend.position = "b"
        self._place(chart, 13)

    def save(self, file: IO[bytes], further: Mapping[str, pl.DataFrame]) -> None:
        self._sheet.print_area = str(Area(1, 1, self._row, COLUMNS))
        self._book.properties.creator = "fenlei"
        self._book.save(content := io.BytesIO())
        output = OutputBook(Package(content.getvalue()))
        for title, frame in further.items():
            output.fill(NewSheet(output.add_sheet(title), frame), None)
        output.save(file)

    def _place(self, chart: Any, rows: int) -> None:
        self._keep_together(rows + 1)
        self._add_row(_LINE / 2)
        corners = AnchorMarker(0, 0, self._row), AnchorMarker(COLUMNS, 0, self._row + rows)
        chart.y_axis.scaling.min, chart.roundedCorners = 0, False
        self._sheet.add_chart(chart, TwoCellAnchor("oneCell", *corners))
        for _ in range(rows):
            self._add_row(_LINE)

    def _keep_together(self, lines: int) -> None:
        if self._used + min(lines * _LINE, _PAGE / 2) > _PAGE:
            self._break_page()

    def _break_page(self) -> None:
        self._sheet.row_breaks.append(Break(self._row))
        self._used = 0

    def _add_row(self, height: float) -> None:
        height = min(height, 400)  # Excel's limit is 409.
        if self._used + height > _PAGE:
            self._break_page()
        self._row, self._used = self._row + 1, self._used + height
        self._sheet.row_dimensions[self._row].height = height

    def _put(self, column: int, value: Any, font: Font) -> Any:
        cell = self._sheet.cell(self._row, column)
        if isinstance(value, str):
            value = value[:_LONGEST_CELL].encode(errors="replace").decode()
            cell.value = ILLEGAL_CHARACTERS_RE.sub(" ", value).translate({0xFFFE: 32, 0xFFFF: 32})
            cell.data_type = "s"  # Never a formula, whatever it starts with.
        else:
            cell.value = value
        cell.font = font
        cell.alignment = Alignment("left" if column == 1 else "right", "center", wrap_text=True)
        return cell


def _names(title: str, first: int, last: int) -> AxDataSource:
    return AxDataSource(strRef=StrRef(f"{quote_sheetname(title)}!$A${first}:$A${last}"))


def _lines(text: str, width: float) -> int:
    """A Chinese character is two letters wide."""
    return max(1, ceil((len(text) + sum(each > "\u2e7f" for each in text)) / width))
