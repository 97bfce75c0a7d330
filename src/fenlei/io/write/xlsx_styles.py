"""The styles of added cells. They go after the workbook's own, whose numbers must not change."""

from fenlei.io.formats.ooxml import Element, Package, child
from fenlei.io.write.xlsx_cells import TINT_COLOUR

_SECTIONS = "fonts fills borders cellStyleXfs cellXfs cellStyles dxfs tableStyles colors extLst"
# Built-in number formats.
GENERAL, TWO_DECIMALS, TEXT = 0, 2, 49


class Styles:
    def __init__(self, package: Package) -> None:
        if not package.related(package.workbook, "styles"):
            package.add("styles", package.new_root("styleSheet"))
        self._root = package.edit(next(iter(package.related(package.workbook, "styles").values())))
        self._made: dict[tuple[str | None, bool, int], str] = {}
        for name, first in (("fonts", "font"), ("borders", "border"), ("cellXfs", "xf")):
            if not len(self._section(name)):
                self._add(name, first)
        while len(self._section("fills")) < 2:  # Excel ignores what the first two say.
            child(self._add("fills", "fill"), "patternFill", patternType="none")
        pattern = child(self._add("fills", "fill"), "patternFill", patternType="solid")
        child(pattern, "fgColor", rgb=TINT_COLOUR)
        self._tint = len(self._section("fills")) - 1

    def cell(self, beside: str | None, tinted: bool, format: int) -> str:
        """A style with the borders of the one `beside`. A `TEXT` cell is for typing in: it keeps
        007 as typed, and stays editable on a protected sheet."""
        key = beside, tinted, format
        if key not in self._made:
            styles = self._section("cellXfs")
            own = styles[int(beside) if beside and int(beside) < len(styles) else 0]
            style = self._add("cellXfs", "xf")
            numbers = {
                "numFmtId": format,
                "fontId": styles[0].get("fontId", 0),
                "fillId": self._tint * tinted,
                "borderId": own.get("borderId", 0),
            }
            style.attrib.update({name: str(number) for name, number in numbers.items()})
            for applied in ("NumberFormat", "Fill", "Border", "Alignment", "Protection"):
                style.set(f"apply{applied}", "1")
            for alignment in own.iterfind("{*}alignment[@vertical]"):
                child(style, "alignment", vertical=alignment.get("vertical"))
            if format == TEXT:
                child(style, "protection", locked=0)
            self._made[key] = str(len(styles) - 1)
        return self._made[key]

    def _section(self, name: str) -> Element:
        found = self._root.find(f"{{*}}{name}")
        return child(self._root, name, _SECTIONS.partition(name)[2]) if found is None else found

    def _add(self, section: str, name: str) -> Element:
        parent = self._section(section)
        parent.set("count", str(len(parent) + 1))
        return child(parent, name)
