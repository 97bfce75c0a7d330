"""The styles of added cells. They go after the workbook's own, whose numbers must not change."""

from copy import deepcopy
from functools import cache

from fenlei.io.formats.number_formats import FIRST_CUSTOM, GENERAL, Format
from fenlei.io.formats.ooxml import Element, Package, child, section

_STYLE_SECTIONS = (
    "numFmts fonts fills borders cellStyleXfs cellXfs cellStyles dxfs tableStyles colors extLst"
)
_TINT_COLOUR = "FFFFF2CC"


class Styles:
    def __init__(self, package: Package) -> None:
        if not package.related(package.workbook, "styles"):
            package.add("styles", package.new_root("styleSheet"))
        self._root = package.edit(next(iter(package.related(package.workbook, "styles").values())))
        for name, first in (("fonts", "font"), ("borders", "border"), ("cellXfs", "xf")):
            if not len(self._section(name)):
                self._add(name, first)
        while len(self._section("fills")) < 2:  # Excel ignores what the first two say.
            child(self._add("fills", "fill"), "patternFill", patternType="none")
        pattern = child(self._add("fills", "fill"), "patternFill", patternType="solid")
        child(pattern, "fgColor", rgb=_TINT_COLOUR)
        self._tint = len(self._section("fills")) - 1
        self.cell = cache(self._cell)

    def _cell(
        self,
        format: Format = GENERAL,
        tinted: bool = False,
        beside: str | None = None,
        unlocked: bool = False,
        bold: bool = False,
    ) -> str:
        """The number of a style with the borders of the one `beside`."""
        styles = self._section("cellXfs")
        own = styles[int(beside) if beside and int(beside) < len(styles) else 0]
        style = self._add("cellXfs", "xf")
        numbers = {
            "numFmtId": self._format_number(format),
            "fontId": self._bold_font() if bold else styles[0].get("fontId", 0),
            "fillId": self._tint * tinted,
            "borderId": own.get("borderId", 0),
        }
        style.attrib.update({name: str(number) for name, number in numbers.items()})
        for applied in ("NumberFormat", "Font", "Fill", "Border", "Alignment", "Protection"):
            style.set(f"apply{applied}", "1")
        for alignment in own.iterfind("{*}alignment[@vertical]"):
            child(style, "alignment", vertical=alignment.get("vertical"))
        if unlocked:
            child(style, "protection", locked=0)
        return str(len(styles) - 1)

    def _format_number(self, format: Format) -> int:
        if isinstance(format, int):
            return format
        known = {e.get("formatCode"): int(e.get("numFmtId")) for e in self._section("numFmts")}
        if format not in known:
            # Conditional formats have numbers from the same series.
            taken = (int(each.get("numFmtId")) for each in self._root.iter("{*}numFmt"))
            known[format] = max([FIRST_CUSTOM - 1, *taken]) + 1
            entry = self._add("numFmts", "numFmt")
            entry.attrib.update({"numFmtId": str(known[format]), "formatCode": format})
        return known[format]

    def _bold_font(self) -> int:
        font, fonts = self._add("fonts", "font"), self._section("fonts")
        child(font, "b")
        font.extend(deepcopy(each) for each in fonts[0] if each.tag != font[0].tag)
        return len(fonts) - 1

    def _section(self, name: str) -> Element:
        return section(self._root, name, _STYLE_SECTIONS)

    def _add(self, section: str, name: str) -> Element:
        parent = self._section(section)
        parent.set("count", str(len(parent) + 1))
        return child(parent, name)
