"""How many rows each class had, period by period, and what is rising."""

import os
from collections import Counter
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from fenlei.calibration.quantification import signals_of, state_count
from fenlei.data.copies import number_copies
from fenlei.data.dataset import Dataset
from fenlei.data.options import ReadOptions
from fenlei.evaluation.answering import examples_for
from fenlei.inference.predictor import Predictor
from fenlei.io.headers import header
from fenlei.io.inputs import ReadHints
from fenlei.io.table import column_names
from fenlei.io.write.output import Batch, check_format, write_batches
from fenlei.labelling.rising import Group, risen
from fenlei.messages import Message, policy_notes
from fenlei.reading.periods import PeriodRows, read_periods
from fenlei.runtime.progress import task
from fenlei.text.names import Names
from fenlei.text.texts import Texts
from fenlei.workflows.spec import ModelSource, as_classifier

_MOST_TEXTS_TO_SEARCH = 60_000
_UNSURE_SHARE = 0.3
_CHARACTERS_FOR_NAMES = 500


@dataclass(frozen=True)
class Period:
    """`counts` are estimates, and `predicted` the plain counts of the model's answers. Of final
    classes, both are the plain counts, and there are no `intervals`."""

    period: str
    rows: int
    checked: int
    counts: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    predicted: dict[str, int]
    rising: list[str]
    groups: list[Group]


@dataclass(frozen=True)
class Trends:
    """`personal` are the phrases that hold someone's name. What is saved leaves them out."""

    periods: list[Period]
    notes: list[str]
    personal: frozenset[str] = frozenset()

    @property
    def classes(self) -> list[str]:
        """The largest first."""
        names = dict.fromkeys(name for period in self.periods for name in period.counts)
        return sorted(
            names, key=lambda name: -sum(each.counts.get(name, 0) for each in self.periods)
        )

    def sentences(self) -> list[str]:
        said: list[str] = []
        for each in self.periods:
            if each.rising:
                said.append(policy_notes.RISING(period=each.period, phrases=each.rising))
            said += [
                policy_notes.NEW_TOPIC(period=each.period, **asdict(group)) for group in each.groups
            ]
        return said or [policy_notes.NOTHING_RISING()]

    def to_dict(self) -> dict[str, Any]:
        periods = list(map(asdict, self.periods))
        return {"periods": periods, "notes": self.notes, "classes": self.classes}

    def save_sheet(self, path: str | os.PathLike[str], language: str = "en") -> None:
        """A row for each period."""
        periods, classes = self.nameless("…").periods, self.classes
        columns: list[tuple[str, list[Any]]] = [
            (header(name, language), [getattr(each, name) for each in periods])
            for name in ("period", "rows")
        ]
        columns += [
            (name, [round(each.counts.get(name, 0)) for each in periods]) for name in classes
        ]
        columns.append((header("rising", language), [" | ".join(each.rising) for each in periods]))
        for name in classes:
            ends = (each.intervals.get(name, (0, 0)) for each in periods)
            columns.append((f"{name} 95%", [f"{low:.0f}–{high:.0f}" for low, high in ends]))
        names = column_names(name for name, _ in columns)
        frame = pl.DataFrame(
            [pl.Series(name, cells) for name, (_, cells) in zip(names, columns, strict=True)]
        )
        return write_batches([Batch(frame)], path, check_format(path))

    def nameless(self, instead: str) -> "Trends":
        def shown(phrases: list[str]) -> list[str]:
            return list(
                dict.fromkeys(instead if each in self.personal else each for each in phrases)
            )

        periods = [
            replace(
                each,
                rising=shown(each.rising),
                groups=[Group(group.rows, shown(group.phrases)) for group in each.groups],
            )
            for each in self.periods
        ]
        return Trends(periods, self.notes)


def is_page(path: str | os.PathLike[str]) -> bool:
    return os.fspath(path).lower().endswith((".html", ".htm"))


def trends(classifier: ModelSource, data: Any, **options: Any) -> Trends:
    predictor = as_classifier(classifier).predictor
    reading = ReadOptions(**options)
    periods, notes = read_periods(data, ReadHints(reading, False, **predictor.reading))
    if predictor.quantifier is None:
        notes.append(policy_notes.PLAIN_COUNTS())
    return trends_in(predictor, periods, notes)


def trends_in(predictor: Predictor, periods: list[PeriodRows], notes: list[str]) -> Trends:
    """Of rows in memory."""
    counted, searched = [], []
    with task(Message("Counting"), len(periods)) as advance:
        for rows in periods:
            facts, certainty = _counted(predictor, rows)
            counted.append(facts)
            searched.append(
                _distinct_sample(
                    predictor, rows.texts, certainty, _MOST_TEXTS_TO_SEARCH // len(periods) + 1
                )
            )
            advance(1)
    texts = [text for own, _ in searched for text in own]
    certainty = np.concatenate([own for _, own in searched])
    numbers = np.repeat(np.arange(len(periods)), [len(own) for own, _ in searched])
    with task(Message("Looking for what is rising")):
        found = risen(predictor, texts, numbers, certainty <= np.quantile(certainty, _UNSURE_SHARE))
    pairs = zip(counted, found, strict=True)
    phrases = {each for own in found for each in own.phrases}
    phrases |= {each for own in found for group in own.groups for each in group.phrases}
    return Trends(
        [Period(**facts, rising=own.phrases, groups=own.groups) for facts, own in pairs],
        notes,
        frozenset(filter(Names(text[:_CHARACTERS_FOR_NAMES] for text in texts).are_in, phrases)),
    )


def _counted(predictor: Predictor, rows: PeriodRows) -> tuple[dict[str, Any], np.ndarray]:
    """A period's counts, and each row's certainty."""
    classes, checked = predictor.classes, np.array([each is not None for each in rows.labels])
    states = state_count(len(classes), predictor.multilabel)
    signals, predicted, certainty = np.zeros(2 * states), np.zeros(len(classes), np.int64), []
    size = predictor.batch_rows
    for start in range(0, len(checked), size):
        answers = predictor.answer(rows.texts[start : start + size])
        unchecked = ~checked[start : start + size] & ~answers.empty
        signals += np.bincount(
            signals_of(answers.chosen[unchecked], answers.review[unchecked]).ravel(),
            minlength=2 * states,
        )
        predicted += answers.chosen.sizes()
        certainty.append(answers.certainty)
    known, others = _known(predictor, rows, checked)
    plain = known + signals.reshape(-1, 2).sum(axis=1)
    counts, low, high = (
        predictor.quantifier.counts(signals, known) if predictor.quantifier else [plain] * 3
    )
    names = list(map(str, classes))
    facts = {"period": rows.name, "rows": len(checked), "checked": int(checked.sum())}
    if rows.final is not None:
        tally = dict(Counter(name for own in rows.final for name in own))
        facts |= {"counts": tally, "intervals": {}, "predicted": tally}
        return facts, np.concatenate(certainty)
    # Any unchecked row may be of a class that the model lacks.
    unknown = int((~checked).sum())
    return facts | {
        "counts": dict(zip(names, counts.round(1).tolist(), strict=False)) | others,
        "intervals": dict(
            zip(
                names, zip(low.round(1).tolist(), high.round(1).tolist(), strict=True), strict=False
            )
        )
        | {name: (count, count + unknown) for name, count in others.items()},
        "predicted": dict(zip(names, predicted.tolist(), strict=True)),
    }, np.concatenate(certainty)


def _known(
    predictor: Predictor, rows: PeriodRows, checked: np.ndarray
) -> tuple[np.ndarray, dict[str, float]]:
    """The checked rows in each of the model's states, and in each class that it lacks."""
    classes, multilabel = len(predictor.classes), predictor.multilabel
    if not checked.any():
        return np.zeros(state_count(classes, multilabel)), {}
    labels = [each if multilabel else each[0] for each in rows.labels if each is not None]
    truth = examples_for(predictor, Dataset(["-"] * len(labels), labels)).targets
    sizes = truth.sizes().astype(float)
    own = sizes[:classes]
    others = dict(zip(map(str, truth.classes[classes:]), sizes[classes:].tolist(), strict=True))
    return np.concatenate([own, len(truth) - own]) if multilabel else own, others


def _distinct_sample(
    predictor: Predictor, raw: list[str], certainty: np.ndarray, most: int
) -> tuple[list[str], np.ndarray]:
    rows = np.sort(np.random.default_rng(0).permutation(len(raw))[:most])
    texts = Texts(predictor.policy.visible([raw[row] for row in rows.tolist()]))
    firsts = np.unique(number_copies(texts.codes), return_index=True)[1]
    return list(texts.take(firsts).raw), certainty[rows[firsts]]
