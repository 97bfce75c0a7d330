"""Texts from columns, and answers as columns, with no Python object for each row."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from fenlei.data.targets import Targets
from fenlei.data.values import as_texts
from fenlei.inference.answers import Answers
from fenlei.inference.explanations import explanations
from fenlei.inference.predictions import Selection, answered
from fenlei.inference.predictor import Predictor
from fenlei.runtime.process import collector_paused
from fenlei.text.utf8 import Utf8Texts

_PHRASE = {"text": pl.String, "start": pl.Int64, "end": pl.Int64, "weight": pl.Float64}


def column_texts(values: Any) -> Sequence[str]:
    """`as_texts`, but a column of strings in Arrow's memory gives no Python strings."""
    if _is_in_arrow(values):
        frame = pl.DataFrame(values) if _is_frame(values) else pl.Series(values).to_frame()
        if frame.dtypes in ([pl.String], [pl.Categorical], [pl.Enum]):
            return Utf8Texts.of(frame.to_series().cast(pl.String))
        values = frame.to_series() if frame.width == 1 else frame
    return as_texts(values)


def _is_frame(values: Any) -> bool:
    return len(getattr(values, "shape", ())) == 2


def _is_in_arrow(values: Any) -> bool:
    if type(values).__module__.partition(".")[0] == "pandas":  # It may hold any Python objects.
        dtypes = list(values.dtypes) if _is_frame(values) else [values.dtype]
        is_column = len(dtypes) == 1 and not hasattr(values, "__arrow_array__")
        return is_column and getattr(dtypes[0], "storage", None) == "pyarrow"
    return hasattr(values, "__arrow_c_stream__") or hasattr(values, "__arrow_c_array__")


def prediction_frame(
    predictor: Predictor,
    texts: Sequence[str],
    target_accuracy: float | None,
    top: int | None,
    explain: bool,
    selection: Selection,
) -> pl.DataFrame:
    """`full_predictions`, with a column for each key."""
    predictor, frames = selection.deciding(predictor), []
    names = class_names(predictor.classes)
    reasons = pl.Series(predictor.reasons, dtype=pl.String)
    for first, batch, answers in answered(predictor, texts, target_accuracy, top, selection):
        columns = answer_columns(predictor, answers, names, reasons)
        if predictor.decisions.levels:
            columns["levels"] = _levels(predictor, answers)
        if top is not None:
            columns["top"] = _top(answers, names, top)
        if explain:
            columns["explanation"] = explanation_column(predictor, batch)
        frame = pl.DataFrame(columns | probability_columns(predictor, answers, selection))
        if selection.only:
            frame = frame.with_columns(index=first + np.arange(len(frame)))
            frame = frame.filter(selection.kept(predictor, answers))
        frames.append(frame)
    return pl.concat(frames)


def class_names(classes: Sequence[Any], as_text: bool = False) -> pl.Series:
    """Classes of mixed types become text. The last name, null, is what class number -1 picks."""
    if as_text or len(set(map(type, classes))) > 1 or isinstance(classes[0], str):
        return pl.Series([*map(str, classes), None], dtype=pl.String)
    return pl.Series([*classes, None])


def answer_columns(
    predictor: Predictor, answers: Answers, names: pl.Series, reasons: pl.Series
) -> dict[str, Any]:
    """Those that every answer has."""
    kind = pl.List(pl.String) if answers.chosen.multilabel else pl.String
    fields = predictor.fields_for(answers).items()
    return {
        "predicted": label_column(answers.chosen, names, answers.probabilities),
        "confidence": answers.confidence,
        "review": answers.review,
        "reason": reasons[answers.reasons],
        **{name: pl.Series(cells, dtype=kind) for name, cells in fields},
        **{
            name: pl.Series(cells, dtype=pl.String)
            for name, cells in predictor.answerers(answers).items()
        },
    }


def label_column(
    chosen: Targets, names: pl.Series | None = None, probabilities: np.ndarray | None = None
) -> pl.Series:
    """`chosen.labels`, as a column."""
    names = class_names(chosen.classes, as_text=True) if names is None else names
    if not chosen.multilabel:
        return names[chosen.values]
    rows, numbers = chosen.pairs()
    if probabilities is not None:
        numbers = numbers[np.lexsort([-probabilities[rows, numbers], rows])]
    return _lists(names.gather(numbers), rows, len(chosen))


def explanation_column(predictor: Predictor, texts: Sequence[str]) -> pl.Series:
    with collector_paused():
        found: list[Any] = explanations(predictor, list(texts))
    flat = {key: [phrase[key] for own in found for phrase in own] for key in _PHRASE}
    rows = np.repeat(np.arange(len(found)), list(map(len, found)) or 0)
    return _lists(pl.DataFrame(flat, _PHRASE).to_struct(), rows, len(found))


def probability_columns(
    predictor: Predictor, answers: Answers, selection: Selection
) -> dict[str, pl.Series]:
    wanted = selection.probabilities(predictor, answers).items()
    return {name: pl.Series(shares, nan_to_null=True) for name, shares in wanted}


def _levels(predictor: Predictor, answers: Answers) -> pl.Series:
    levels = zip(predictor.decisions.level_names, answers.by_level(), strict=True)
    frames = [
        pl.DataFrame(
            {
                "label": label_column(level.targets(answers.chosen)),
                "confidence": own,
                "review": flags,
            }
        )
        for level, (own, flags) in levels
    ]
    rows = np.arange(len(answers.review))
    return _lists(pl.concat(frames).to_struct(), np.tile(rows, len(frames)), len(rows))


def _top(answers: Answers, names: pl.Series, count: int) -> pl.Series:
    order, shares = answers.top(count)
    given = order >= 0
    guesses = pl.DataFrame({"label": names.gather(order[given]), "confidence": shares[given]})
    return _lists(guesses.to_struct(), given.nonzero()[0], len(order))


def _lists(items: pl.Series, rows: np.ndarray, count: int) -> pl.Series:
    """For each of `count` rows, its items in their order."""
    grouped = pl.DataFrame({"row": rows, "items": items}).group_by("row").agg("items")
    places = np.full(count, len(grouped))
    places[grouped["row"].to_numpy()] = np.arange(len(grouped))
    return pl.concat([grouped["items"], items.clear().implode()]).gather(places)
