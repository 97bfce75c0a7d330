"""The report on trends: a chart of the classes, their table, and what is rising."""

import os
from dataclasses import replace

import numpy as np

from fenlei import __version__
from fenlei.io.write.output import Batch, check_format, has_macros, write_batches
from fenlei.messages import Message, discovery_messages, policy_notes
from fenlei.report.drawing import (
    DASHES,
    FULL_WIDTH,
    MARKERS,
    SERIES,
    Chart,
    drawing,
    finish,
    inches,
    new_axes,
    shortened,
)
from fenlei.report.month_sheet import save_month
from fenlei.report.page import TEMPLATES, write_page
from fenlei.report.wording import Wording
from fenlei.text.identifiers import FEWEST_TEXTS_TO_SHOW
from fenlei.workflows.commands import last_name, without_folders
from fenlei.workflows.tables import matters_table, spelt
from fenlei.workflows.trends import Trends, is_page

_MOST_TICKS = 12


def save_trends(trends: Trends, path: str | os.PathLike[str], language: str) -> None:
    """A report, if the name ends in .html or .xlsx, or else a table."""
    full = [each.period for each in trends.periods]
    periods = [last_name(each, full) for each in full]
    format = "html" if is_page(path) else check_format(path)
    if format not in ("html", "xlsx") or has_macros(path):
        write_batches([Batch(trends.nameless("…").frame(language))], path, format)
        return
    trends = trends.nameless(Message("(a name)") if format == "html" else "…")
    named = [replace(each, period=name) for each, name in zip(trends.periods, periods, strict=True)]
    trends, say = replace(trends, periods=named), Wording(language, "command")
    if format == "xlsx":
        save_month(trends, path, language, full)
        return
    with drawing():
        chart = _chart(trends, periods, say)
    page = TEMPLATES.get_template("trends.html").render(
        trends=trends,
        periods=periods,
        chart=chart,
        words=policy_notes,
        month=discovery_messages,
        spelt=spelt,
        matters_table=matters_table,
        say=say.phrase,
        worded=say,
        shareable=lambda text: without_folders(say(text), full),
        fewest=FEWEST_TEXTS_TO_SHOW,
        version=__version__,
    )
    write_page(page, path)


def _chart(trends: Trends, periods: list[str], say: Wording) -> Chart:
    counts = {
        name: [each.counts.get(name, 0) for each in trends.periods] for name in trends.classes
    }
    moved = sorted(counts, key=lambda name: -np.ptp(counts[name]))[: len(SERIES)]
    shown = [name for name in counts if name in moved]
    names, places = shortened(shown), np.arange(len(periods))
    axes = new_axes(FULL_WIDTH, 3.8, right=0.9 + inches(names))
    lines = []
    for at, name in enumerate(shown):
        ends = np.array([each.intervals.get(name, (0, 0)) for each in trends.periods])
        axes.fill_between(places, *ends.T, color=SERIES[at], alpha=0.12, linewidth=0)
        lines += axes.plot(
            places, counts[name], color=SERIES[at], marker=MARKERS[at], linestyle=DASHES[at // 5]
        )
    step = -(-len(periods) // _MOST_TICKS)
    axes.set_xticks(places[::step], shortened(periods[::step], max(8, 80 // len(periods[::step]))))
    axes.set_ylim(bottom=0)
    axes.set_ylabel(say.phrase("rows"))
    axes.grid(axis="y")
    axes.legend(lines, names, loc="upper left", bbox_to_anchor=(1.01, 1))
    is_cut = len(shown) < len(counts)
    return finish(
        axes,
        "trends",
        say.phrase("trends_chart", shown=len(shown), classes=len(counts)) if is_cut else "",
    )
