"""Matplotlib figures as SVG whose text stays text, so that the reader's own fonts draw it."""

import io
import re
import unicodedata
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

INK, GREY, FAINT, BLUE, RED = "#1d2733", "#8794a1", "#e4e8ec", "#1f62a8", "#c8452f"
SERIES = (BLUE, "#e08a1e", "#2e9c74", RED, "#8560b5", "#47aed6", "#8a6239", "#d46aa5", INK, GREY)
MARKERS = "osD^vP<X>*"
DASHES = ("-", "--", "-.", ":")
FULL_WIDTH, HALF_WIDTH = 8.6, 4.2
_INCHES_A_COLUMN = 0.073

_FONTS = ["Arial", "Liberation Sans", "DejaVu Sans", "PingFang SC", "Microsoft YaHei"]
_STYLE = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": [*_FONTS, "Noto Sans CJK SC"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "grid.color": FAINT,
    "legend.frameon": False,
    "lines.markersize": 4.5,
    **dict.fromkeys(("xtick.color", "ytick.color"), GREY),
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
}
_NOT_FOR_A_PAGE = re.compile(r' xmlns(?::xlink)?="[^"]*"')


@dataclass(frozen=True)
class Chart:
    name: str
    svg: str
    caption: str = ""

    @property
    def inline(self) -> Markup:
        """Matplotlib has escaped every label, so this is safe in a page."""
        tag, end, rest = self.svg[self.svg.index("<svg") :].partition(">")
        # The same group names are in every chart, and a page's ids must differ.
        return Markup(_NOT_FOR_A_PAGE.sub("", tag) + end + re.sub(r'<g id="[^"]*"', "<g", rest))


@contextmanager
def drawing() -> Iterator[None]:
    """Our style, whatever the user's own Matplotlib settings are."""
    usual = {key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"}
    style: Any = usual | _STYLE
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def new_axes(
    width: float, height: float, left: float = 0.65, bottom: float = 0.5, right: float = 0.2
) -> Axes:
    """Sizes and margins are in inches. Matplotlib cannot measure text that it does not draw."""
    box = left / width, bottom / height, 1 - (left + right) / width, 1 - (bottom + 0.15) / height
    return Figure((width, height)).add_axes(box)


def finish(axes: Axes, name: str, caption: str = "") -> Chart:
    figure, svg = axes.figure, io.StringIO()
    assert isinstance(figure, Figure)
    with matplotlib.rc_context({"svg.hashsalt": name}):
        unstamped = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        FigureCanvasSVG(figure).print_svg(svg, metadata=unstamped)
    return Chart(name, svg.getvalue(), caption)


def shortened(labels: Iterable[Any], most_columns: int = 26) -> list[str]:
    """Each label on one line, cut in the middle: long names often differ only at the end."""
    return [_shorten(str(label), most_columns) for label in labels]


def inches(labels: Iterable[str]) -> float:
    return _INCHES_A_COLUMN * max(map(_columns, labels), default=0)


def _shorten(label: str, most: int) -> str:
    label = "".join(c if c.isprintable() else "\ufffd" for c in " ".join(label.split()))
    text, kept = label, min(len(label), most)
    while _columns(text) > most:
        kept -= 1
        text = f"{label[: kept - kept // 2]}…{label[len(label) - kept // 2 :]}"
    return text


def _columns(text: str) -> float:
    wide = sum(unicodedata.east_asian_width(c) in "WFA" for c in text)
    return len(text) + 0.75 * wide + 0.25 * sum(map(str.isupper, text))
