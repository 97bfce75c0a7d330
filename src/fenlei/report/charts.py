"""The report's charts."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, StrMethodFormatter

from fenlei.evaluation.outcomes import reliability
from fenlei.evaluation.scores import Evaluation
from fenlei.report.drawing import (
    BLUE,
    DASHES,
    FAINT,
    FULL_WIDTH,
    GREY,
    HALF_WIDTH,
    INK,
    MARKERS,
    RED,
    SERIES,
    Chart,
    finish,
    inches,
    new_axes,
    shortened,
    spaced_ticks,
)
from fenlei.report.mistakes import confusion
from fenlei.report.wording import Wording
from fenlei.workflows.results import Trial

_MOST_CLASSES = 20
_MOST_ROWS = 400
_MOST_RANKED = 30


# Charts of the rows: their lengths, and how one model answered them.


def lengths_chart(lengths: np.ndarray, say: Wording) -> Chart:
    axes = new_axes(HALF_WIDTH, 2.3, left=0.8)
    shortest, longest = max(int(lengths.min()), 1), int(lengths.max()) + 1
    skewed = longest > 8 * np.median(lengths) and longest > 30 * shortest
    edges: np.ndarray
    if skewed:
        edges = np.unique(np.geomspace(shortest, longest, 30).round())
        axes.set_xscale("log")
        between = (1, 3) if longest < min(300 * shortest, 10_000) else (1,)
        axes.xaxis.set_major_locator(LogLocator(subs=between, numticks=6))
        axes.xaxis.set_minor_locator(NullLocator())
    else:
        step = -(-(longest - shortest) // 30)
        edges = np.arange(shortest, longest + step, step)
        axes.xaxis.set_major_locator(MaxNLocator(6 if longest < 10_000 else 3, integer=True))
    axes.stairs(np.histogram(lengths, edges)[0], edges, fill=True, color=BLUE, alpha=0.75)
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.set(xlabel=say.phrase("characters"), ylabel=say.phrase("rows"))
    return finish(axes, "lengths")


def confusion_chart(evaluation: Evaluation, say: Wording) -> Chart:
    """Each cell is shaded by its share of the true class. Of many classes, the most confused."""
    matrix = confusion(evaluation)
    actual, guessed = matrix.sum(axis=1), matrix.sum(axis=0)
    present = np.flatnonzero(actual + guessed)
    errors = (actual + guessed - 2 * matrix.diagonal())[present]
    shown = np.sort(present[np.argsort(-errors, kind="stable")[:_MOST_CLASSES]])
    names = shortened(evaluation.classes[c] for c in shown)
    is_cut = len(shown) < len(present)
    names += [say.phrase("other_classes")] * is_cut
    count, places, pairs = len(names), np.full(len(actual), len(names) - 1), matrix.tocoo()
    places[shown] = np.arange(len(shown))
    cells = np.zeros((count, count), int)
    np.add.at(cells, (places[pairs.row], places[pairs.col]), pairs.data)
    cell, room = float(np.clip(3.2 / count, 0.3, 0.8)), inches(names)
    cell = max(cell, inches([str(cells.max())]) + 0.04)
    slanted = room > cell
    left, bottom = room + 0.5, 0.45 + (0.72 * room if slanted else 0.1)
    axes = new_axes(left + cell * count + 0.2, bottom + cell * count + 0.15, left, bottom)
    shares = cells / np.maximum(cells.sum(axis=1), 1)[:, None]
    right = np.eye(count, dtype=bool)
    depth = np.where(right, shares, np.sqrt(shares))[..., None]  # Few errors must still show.
    hues = np.where(right[..., None], to_rgb(BLUE), to_rgb(RED))
    if is_cut:  # Among the other classes, some answers are right and some wrong.
        hues[-1, -1], depth[-1, -1] = to_rgb(GREY), 0.4
    edges = np.arange(count + 1) - 0.5
    axes.pcolormesh(edges, edges, 1 - depth * (1 - hues), edgecolors=FAINT, linewidth=0.5)
    for row, column in np.argwhere(cells).tolist():
        colour = "white" if depth[row, column, 0] > 0.62 else INK
        axes.text(column, row, str(cells[row, column]), ha="center", va="center", color=colour)
    axes.set_xticks(range(count), names)
    for label in axes.get_xticklabels() if slanted else ():
        label.set(rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(count), names)
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.set(xlabel=say.phrase("predicted_class"), ylabel=say.phrase("true_class"))
    _pin_labels(axes, left, bottom)
    cut = say.phrase("confusion_cut", shown=len(shown), classes=len(present)) if is_cut else ""
    cut += say.phrase("confusion_unweighted") * bool(np.ptp(evaluation.outcomes.weights) > 0)
    return finish(axes, "confusion", say.phrase("confusion_caption") + cut, has_row_names=True)


def rows_chart(evaluation: Evaluation, say: Wording) -> Chart:
    """True against predicted class for each row, in the order of the file."""
    outcomes = evaluation.outcomes
    order = np.argsort(outcomes.positions)
    order = order[np.linspace(0, len(order) - 1, min(len(order), _MOST_ROWS)).astype(int)]
    truth, predicted = outcomes.truth.values[order], outcomes.predicted.values[order]
    numbers = [evaluation.data.rows[at] for at in outcomes.positions[order].tolist()]
    numbered = all(isinstance(number, int) for number in numbers)
    x = np.array(numbers) if numbered else outcomes.positions[order] + 1

    sizes = np.bincount(truth, minlength=len(evaluation.classes))
    present = np.union1d(truth, predicted[predicted >= 0])
    shown = np.sort(present[np.argsort(-sizes[present], kind="stable")[:_MOST_CLASSES]])
    names = shortened(evaluation.classes[c] for c in shown)
    names += [say.phrase("other_classes")] * (len(shown) < len(present))
    levels = np.full(len(sizes), len(shown))
    levels[shown] = np.arange(len(shown))
    true_y, predicted_y, wrong = levels[truth], levels[predicted], truth != predicted

    left, height = inches(names) + 0.25, 1.3 + max(0.2 * len(names), 0.9)
    axes = new_axes(FULL_WIDTH, height, left, bottom=0.8)
    axes.vlines(x[wrong], true_y[wrong], predicted_y[wrong], RED, linewidth=0.6, alpha=0.45)
    axes.plot(x, true_y, "o", color=GREY, mfc="none", ms=5, mew=0.6, label=say.phrase("true_class"))
    axes.plot(
        x[~wrong], predicted_y[~wrong], ".", color=BLUE, ms=4, label=say.phrase("predicted_right")
    )
    axes.plot(x[wrong], predicted_y[wrong], "x", color=RED, label=say.phrase("predicted_wrong"))
    axes.set_yticks(range(len(names)), names)
    axes.set(ylim=(len(names) - 0.5, -0.5), xlabel=say.phrase("row" if numbered else "position"))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.margins(x=0.015)
    axes.grid(axis="y")
    axes.figure.legend(loc="lower center", ncols=3)
    total = len(outcomes.positions)
    cut = say.phrase("rows_cut", shown=len(order), rows=total) if len(order) < total else ""
    return finish(axes, "rows", say.phrase("rows_caption") + cut, has_row_names=True)


def reliability_chart(evaluation: Evaluation, say: Wording) -> Chart:
    outcomes = evaluation.outcomes
    stated, right, rows = reliability(outcomes.confidence, outcomes.best_correct, outcomes.weights)
    axes = new_axes(HALF_WIDTH, 3.2)
    axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=0.8)
    axes.plot(stated, right, color=BLUE, linewidth=1, alpha=0.5)
    axes.scatter(stated, right, 8 + 170 * rows / rows.max(), BLUE, clip_on=False, linewidths=0)
    axes.set(
        xlim=(0, 1.03),
        ylim=(-0.03, 1.05),
        xlabel=say.phrase("confidence"),
        ylabel=say.phrase("share_right"),
    )
    axes.grid()
    caption = say.phrase("reliability_caption", error=evaluation.calibration_error)
    return finish(axes, "reliability", caption)


def _pin_labels(axes: Axes, left: float, bottom: float) -> None:
    """Keep the axis titles at the figure's edge, however wide the class names turn out."""
    transform = axes.figure.dpi_scale_trans
    width, height = np.divide(axes.figure.bbox.size, axes.figure.dpi)
    axes.xaxis.set_label_coords((left + width) / 2, 0.22, transform)
    axes.yaxis.set_label_coords(0.2, (bottom + height) / 2, transform)


# Charts of the trials: their ranking, their varied settings and their training curves.


def ranking_chart(trials: Sequence[Trial], measure: str, title: str, say: Wording) -> Chart:
    shown = trials[:_MOST_RANKED]
    names = shortened((trial.label for trial in shown), 52)
    axes = new_axes(FULL_WIDTH, 0.8 + 0.23 * len(shown), inches(names) + 0.25)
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
    return finish(axes, "ranking", say.phrase("ranking_caption") + cut)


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
    right = inches(names) + 0.8
    axes = new_axes(FULL_WIDTH, 3.0, left=0.75, right=right)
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
    ticks = spaced_ticks(along, ticks, room / 1.08) if numbers else ticks
    axes.set_xticks(list(places.values()), ticks)
    axes.margins(x=0.04 if numbers else 0.2)
    axes.set(xlabel=key, ylabel=title)
    axes.grid(axis="y")
    axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1.02))
    cut = (
        say.phrase("vary_cut", shown=len(best), lines=len(lines)) if len(best) < len(lines) else ""
    )
    return finish(axes, f"vary-{key}", say.phrase("vary_caption", measure=title, key=key) + cut)


def learning_chart(labels: Sequence[int], scores: Sequence[float], say: Wording) -> Chart:
    axes = new_axes(1.3 * HALF_WIDTH, 2.5)
    axes.plot(labels, scores, marker="o", color=BLUE)
    for point in zip(labels, scores, strict=True):
        axes.annotate(f"{point[1]:.1%}", point, (0, 7), textcoords="offset points", ha="center")
    axes.set_xticks(labels, [f"{count:,}" for count in labels])
    axes.set_yticks(
        [
            tick
            for tick in MaxNLocator(4).tick_values(min(scores) - 0.05, max(scores) + 0.05)
            if 0 <= tick <= 1
        ]
    )
    axes.set(xlim=(0, 1.1 * max(labels)), ylim=(max(min(scores) - 0.1, 0), max(scores) + 0.1))
    axes.set(xlabel=say.phrase("labelled_rows"), ylabel=say.phrase("curve_score"))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:.0%}"))
    axes.grid(axis="y")
    return finish(axes, "learning")


def curves_chart(model: str, curves: Mapping[str, Sequence[float]], say: Wording) -> Chart | None:
    """Loss and accuracy by epoch, side by side. Curves are named like "validation loss"."""
    measures = [m for m in ("loss", "accuracy") if any(name.endswith(m) for name in curves)]
    if not measures:
        return None
    width = FULL_WIDTH / 2 * len(measures)
    first = new_axes(width, 2.5, right=width - FULL_WIDTH / 2 + 0.2)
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
    return finish(first, f"curves-{model}", caption)


def _as_numbers(values: Sequence[str]) -> list[float] | None:
    try:
        return [float(value) for value in values]
    except ValueError:
        return None


def _in_natural_order(name: str) -> list[tuple[float, str]]:
    """depth=8 goes before depth=15."""
    return [((_as_numbers([word]) or [0])[0], word) for word in name.replace("=", " ").split()]
