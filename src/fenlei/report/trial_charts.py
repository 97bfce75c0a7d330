"""Charts of the trials: their ranking, their varied settings and their training curves."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.ticker import MaxNLocator, NullLocator

from fenlei.report import canvas
from fenlei.report.canvas import BLUE, DASHES, FULL_WIDTH, GREY, MARKERS, SERIES, Chart
from fenlei.report.labels import shortened
from fenlei.report.wording import Wording
from fenlei.workflows.findings import Trial

_MOST_RANKED = 30


def ranking_chart(trials: Sequence[Trial], measure: str, title: str, say: Wording) -> Chart:
    shown = trials[:_MOST_RANKED]
    names = shortened((trial.label for trial in shown), 52)
    axes = canvas.new_axes(FULL_WIDTH, 0.8 + 0.23 * len(shown), canvas.inches(names) + 0.25)
    colours = [BLUE if trial.tied else GREY for trial in shown]
    scores, places = [trial.scores[measure] for trial in shown], range(len(shown))
    low, high = np.array([trial.intervals[measure] for trial in shown]).T
    axes.axvline(scores[0], color=BLUE, linewidth=0.6, linestyle=":")
    axes.hlines(places, low, high, colours, linewidth=2, alpha=0.5)
    axes.scatter(scores, places, 30, colours, zorder=3)
    axes.set_yticks(places, names)
    axes.set(ylim=(len(shown) - 0.4, -0.6), xlabel=title)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    cut = say.phrase("ranking_cut", shown=len(shown)) if len(shown) < len(trials) else ""
    return canvas.finish(axes, "ranking", say.phrase("ranking_caption") + cut)


def vary_chart(
    trials: Sequence[Trial], key: str, values: Sequence[str], measure: str, title: str, say: Wording
) -> Chart | None:
    """The score against one setting, with a line for each mix of the model and other settings."""
    several_models = len({trial.model for trial in trials}) > 1
    lines: dict[str, dict[str, float]] = {}
    for trial in (trial for trial in trials if key in trial.varied):
        others = [f"{name}={value}" for name, value in trial.varied.items() if name != key]
        name = " ".join([trial.model] * (several_models or not others) + others)
        lines.setdefault(name, {})[trial.varied[key]] = trial.scores[measure]
    if not lines or len(values) < 2:
        return None
    best = sorted(list(lines)[: len(SERIES)], key=_in_natural_order)  # Trials come best first.
    numbers = _as_numbers(values)
    places = dict(zip(values, numbers or range(len(values)), strict=True))
    names = shortened(best, 40)
    right = canvas.inches(names) + 0.8
    axes = canvas.new_axes(FULL_WIDTH, 3.0, left=0.75, right=right)
    # Hollow markers and different dashes keep lines visible where they coincide, and in print.
    styles = zip(best, names, SERIES, MARKERS, cycle(DASHES), strict=False)
    for name, shown, colour, marker, dashes in styles:
        points = sorted((places[value], score) for value, score in lines[name].items())
        x, y = np.array(points).T
        axes.plot(x, y, dashes, marker=marker, ms=7, mfc="none", color=colour, lw=1.3, label=shown)
    along = list(map(float, places.values()))
    if numbers and min(numbers) > 0 and max(numbers) >= 50 * min(numbers):
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
        along = np.log(along).tolist()
    ticks, room = shortened(values, max(8, 70 // len(values))), FULL_WIDTH - 0.75 - right
    ticks = canvas.spaced_ticks(along, ticks, room / 1.08) if numbers else ticks
    axes.set_xticks(list(places.values()), ticks)
    axes.margins(x=0.04 if numbers else 0.2)
    axes.set(xlabel=key, ylabel=title)
    axes.grid(axis="y")
    axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1.02))
    cut = (
        say.phrase("vary_cut", shown=len(best), lines=len(lines)) if len(best) < len(lines) else ""
    )
    return canvas.finish(
        axes, f"vary-{key}", say.phrase("vary_caption", measure=title, key=key) + cut
    )


def curves_chart(model: str, curves: Mapping[str, Sequence[float]], say: Wording) -> Chart | None:
    """Loss and accuracy by epoch, side by side. Curves are named like "validation loss"."""
    measures = [m for m in ("loss", "accuracy") if any(name.endswith(m) for name in curves)]
    if not measures:
        return None
    width = FULL_WIDTH / 2 * len(measures)
    first = canvas.new_axes(width, 2.5, right=width - FULL_WIDTH / 2 + 0.2)
    for at, measure in enumerate(measures):
        axes = (
            first.figure.add_axes(first.get_position().translated(0.5, 0).bounds) if at else first
        )
        for part, colour in (("training", GREY), ("validation", BLUE)):
            if values := curves.get(f"{part} {measure}"):
                marker = "o" if len(values) <= 30 else ""
                epochs = range(1, len(values) + 1)
                axes.plot(epochs, values, marker=marker, ms=3, color=colour, label=say.phrase(part))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.set(xlabel=say.phrase("epoch"), ylabel=say.phrase(measure))
        axes.grid(axis="y")
        axes.legend(loc="upper right" if measure == "loss" else "lower right")
    caption = say.phrase("curves_caption") if "validation loss" in curves else ""
    return canvas.finish(first, f"curves-{model}", caption)


def _as_numbers(values: Sequence[str]) -> list[float] | None:
    try:
        return [float(value) for value in values]
    except ValueError:
        return None


def _in_natural_order(name: str) -> list[tuple[float, str]]:
    """depth=8 goes before depth=15."""
    return [((_as_numbers([word]) or [0])[0], word) for word in name.replace("=", " ").split()]
