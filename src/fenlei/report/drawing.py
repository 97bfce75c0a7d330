"""Matplotlib figures as SVG whose text stays text, so that the reader's own fonts draw it."""

import io
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import matplotlib
import numpy as np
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

# What a reader takes for one character: a flag, or a sign with its marks and all joined to it.
_MARKS = "[\u0300-\u036f\u20e3\ufe0e\ufe0f\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]*"
_CHARACTER = re.compile(f"[\U0001f1e6-\U0001f1ff]{{2}}|.{_MARKS}(?:\u200d.{_MARKS})*")


@dataclass(frozen=True)
class Chart:
    name: str
    svg: str
    caption: str = ""
    # In points from the top left corner: the row names, which stay in view as the chart scrolls.
    names_box: tuple[float, float] | None = None

    @property
    def width(self) -> float:
        """In points."""
        return float(re.findall(r'width="([\d.]+)pt"', self.svg[:1000])[0])

    @property
    def inline(self) -> Markup:
        """Matplotlib has escaped every label, so this is safe in a page."""
        tag, end, rest = self.svg[self.svg.index("<svg") :].partition(">")
        # The same group names are in every chart, and a page's ids must differ.
        rest = re.sub(r'<g id="[^"]*"', "<g", rest)
        if self.names_box:
            rest = rest.replace("<g", f'<g id="chart-{self.name}"', 1)
        return Markup(_NOT_FOR_A_PAGE.sub("", tag) + end + rest)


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


def finish(axes: Axes, name: str, caption: str = "", has_row_names: bool = False) -> Chart:
    figure, svg = axes.figure, io.StringIO()
    assert isinstance(figure, Figure)
    with matplotlib.rc_context({"svg.hashsalt": name}):
        unstamped = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        FigureCanvasSVG(figure).print_svg(svg, metadata=unstamped)
    (width, height), box = 72 * figure.get_size_inches(), axes.get_position()
    names_box = round(width * box.x0, 1), round(height * (1 - box.y0), 1)
    return Chart(name, svg.getvalue(), caption, names_box if has_row_names else None)


def spaced_ticks(places: Sequence[float], labels: Sequence[str], room: float) -> list[str]:
    """The labels, less each that would touch the one before it on an axis of `room` inches."""
    scale, shown, free = room / (float(np.ptp(places)) or 1), [""] * len(labels), -np.inf
    for at in np.argsort(places).tolist():
        centre, half = places[at] * scale, inches([labels[at]]) / 2 + 0.03
        if centre - half >= free:
            shown[at], free = labels[at], centre + half
    return shown


def inches(labels: Iterable[str]) -> float:
    return _INCHES_A_COLUMN * max(map(columns, labels), default=0)


# Class names cut to fit a chart.


def shortened(labels: Iterable[Any], most_columns: int = 26) -> list[str]:
    """Each on one line and cut in the middle, or around the place where it differs from another."""
    whole = [_characters(str(label)) for label in labels]
    short = [_cut(each, most_columns) for each in whole]
    plain = list(zip(whole, short, strict=True))
    for at, (own, name) in enumerate(plain):
        alike = [other for other, same in plain if same == name and other != own]
        if alike:
            first = max(_in_common(own, other) for other in alike)
            rest = own[max(first - most_columns // 6, 0) :]
            short[at] = _cut(["…", *rest] if len(rest) < len(own) else rest, most_columns, tail=0)
    times, seen = Counter(short), Counter[str]()
    for at, name in enumerate(list(short)):
        seen[name] += 1
        short[at] = f"{name} ({seen[name]})" if times[name] > 1 else name
    return short


def columns(text: str) -> float:
    """Its width, in narrow letters."""
    return sum(map(_width, _CHARACTER.findall(text)))


def _characters(label: str) -> list[str]:
    line = " ".join(label.split())
    return _CHARACTER.findall(
        re.sub("[\0-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff\u202a-\u202e]", "\ufffd", line)
    )


def _in_common(one: list[str], other: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other)))


def _cut(characters: list[str], most: int, tail: float = 0.5) -> str:
    shown, kept = characters, min(len(characters), most)
    while sum(map(_width, shown)) > most:
        kept -= 1
        last = int(kept * tail)
        shown = [*characters[: kept - last], "…", *characters[len(characters) - last :]]
    return "".join(shown)


def _width(character: str) -> float:
    is_wide = len(character) > 1 or unicodedata.east_asian_width(character) in "WFA"
    return 1 + 0.75 * is_wide + 0.25 * character.isupper()
