"""How many rows each class had, period by period, what recurs and what is rising."""

import os
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain, filterfalse
from typing import Any

import numpy as np
import polars as pl

from fenlei.calibration.quantification import signals_of, state_count
from fenlei.data.dataset import Dataset
from fenlei.data.options import ReadOptions
from fenlei.evaluation.answering import examples_for
from fenlei.inference.predictor import Predictor
from fenlei.io.headers import header
from fenlei.io.hints import ReadHints
from fenlei.labelling.discovery import Corpus, Matter, name_of
from fenlei.labelling.rising import risen
from fenlei.messages import Message, abridged, joined, policy_notes
from fenlei.messages import discovery_messages as words
from fenlei.reading.periods import PeriodRows, read_periods
from fenlei.runtime.progress import task
from fenlei.text.identifiers import FEWEST_TEXTS_TO_SHOW
from fenlei.text.names import Names, is_place
from fenlei.workflows.spec import ModelSource, as_classifier
from fenlei.workflows.tables import worded_frame

_MOST_TEXTS_TO_SEARCH, _MOST_MATTERS = 100_000, 20
_UNSURE_SHARE = 0.3
_CHARACTERS_FOR_NAMES = 500


@dataclass(frozen=True)
class Period:
    """`tally` counts the rows' final classes, and `by` does so for each value of a column.
    `counts` are estimates, and `predicted` the plain counts of the model's answers. Where final
    classes were given, both are the tally, and there are no `intervals`."""

    period: str
    rows: int
    checked: int
    tally: dict[str, int]
    unclassed: int
    by: dict[str, dict[str, int]]
    counts: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    predicted: dict[str, int]
    rising: list[str]
    recurring: list[Matter]


@dataclass(frozen=True)
class Trends:
    """`personal` are the phrases that hold someone's name, and `rare` each period's that too few
    texts have. What is saved leaves both out."""

    periods: list[Period]
    notes: list[str]
    personal: frozenset[str] = frozenset()
    rare: frozenset[tuple[int, str]] = field(default=frozenset(), repr=False)
    by: str | None = None

    @property
    def classes(self) -> list[str]:
        """The largest first."""
        names = dict.fromkeys(name for each in self.periods for name in each.tally | each.counts)
        return sorted(
            names, key=lambda name: -sum(each.tally.get(name, 0) for each in self.periods)
        )

    def sentences(self) -> list[str]:
        said: list[str] = [
            policy_notes.RISING(period=each.period, phrases=each.rising)
            for each in self.periods
            if each.rising
        ]
        return said or [policy_notes.NOTHING_RISING()]

    def summary(self) -> str:
        """Of the last period."""
        *earlier, last = self.periods
        said = [words.RECEIVED(rows=last.rows)]
        if earlier:
            change = last.rows - earlier[-1].rows
            since = words.MORE if change > 0 else words.FEWER if change else words.AS_MANY
            said.append(since(period=earlier[-1].period, change=abs(change)))
        said += [words.CHECKED(rows=last.checked)] if last.checked else []
        return joined(said, " ")

    def tally_table(self, at: int = -1) -> dict[Any, list[Any]]:
        """A period's classes, the largest first, with their shares and the change."""
        period, before = self.periods[at], self._before(at)
        names = [*dict.fromkeys([*period.tally, *(before.tally if before else ())])]
        has_unclassed = period.unclassed or (before and before.unclassed)

        def counts(each: Period) -> list[int]:
            own = [each.tally.get(name, 0) for name in names]
            return own + [each.unclassed] * bool(has_unclassed) + [each.rows]

        columns: dict[Any, list[Any]] = {
            Message("class"): [*names, *[words.NO_CLASS()] * bool(has_unclassed), words.TOTAL()],
            Message("rows"): counts(period),
            words.SHARE(): [count / period.rows for count in counts(period)],
        }
        if before:
            pairs = list(zip(counts(period), counts(before), strict=True))
            columns[words.BEFORE(period=before.period)] = counts(before)
            columns[words.CHANGE()] = [now - then for now, then in pairs]
            columns[words.GROWTH()] = [now / then - 1 if then else None for now, then in pairs]
        return columns

    def by_table(self, at: int, most_classes: int, most_parts: int) -> dict[Any, list[Any]]:
        """A row for each value of the column, and the largest classes across."""
        period = self.periods[at]
        parts = [(name or words.BLANK(), Counter(own)) for name, own in period.by.items()]
        if len(parts) > most_parts:
            rest = sum((own for _, own in parts[most_parts - 1 :]), Counter[str]())
            parts[most_parts - 1 :] = [(words.OTHERS(), rest)]
        names = list(period.tally)
        shown = names if len(names) <= most_classes else names[: most_classes - 1]
        columns: dict[Any, list[Any]] = {words.BY(column=self.by): [name for name, _ in parts]}
        columns[words.ALL_CLASSES()] = [own.total() for _, own in parts]
        columns |= {name: [own[name] for _, own in parts] for name in shown}
        if others := names[len(shown) :]:
            columns[words.OTHERS()] = [sum(own[name] for name in others) for _, own in parts]
        return columns

    def by_rows(self) -> dict[Any, list[Any]]:
        """The whole breakdown of every period, in the shape that a pivot table takes."""
        rows = [
            (each.period, part, name, count)
            for each in self.periods
            for part, own in each.by.items()
            for name, count in own.items()
        ]
        names = Message("period"), words.BY(column=self.by), Message("class"), Message("rows")
        return {name: [row[at] for row in rows] for at, name in enumerate(names)}

    def _before(self, at: int) -> Period | None:
        at %= len(self.periods)
        return self.periods[at - 1] if at else None

    def to_dict(self) -> dict[str, Any]:
        periods = []
        for at, each in enumerate(self.periods):
            before, change = self._before(at), None
            if before:
                names = each.tally | before.tally
                change = {n: each.tally.get(n, 0) - before.tally.get(n, 0) for n in names}
            shares = {name: count / each.rows for name, count in each.tally.items()}
            recurring = [matter.to_dict() for matter in each.recurring]
            periods.append(
                vars(each) | {"shares": shares, "change": change, "recurring": recurring}
            )
        return {"periods": periods, "notes": self.notes, "classes": self.classes}

    def frame(self, language: str = "en") -> pl.DataFrame:
        """A row for each period: the estimates, what rose, their intervals, and the tally."""
        periods, classes = self.periods, self.classes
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
        for name in classes:
            columns.append(
                (words.TALLIED(name=name), [each.tally.get(name, 0) for each in periods])
            )
        return worded_frame(columns, language)

    def nameless(self, instead: str) -> "Trends":
        """Fit to be shared: with no text, no one's name, and no phrase of only a few texts."""

        def shown(matter: Matter, at: int) -> Matter:
            own = [p for p in matter.phrases if p not in self.personal and (at, p) not in self.rare]
            return replace(matter, name=name_of(own), phrases=own, typical=[])

        periods = [
            replace(
                each,
                rising=[*dict.fromkeys(instead if p in self.personal else p for p in each.rising)],
                recurring=[own for matter in each.recurring if (own := shown(matter, at)).name],
            )
            for at, each in enumerate(self.periods)
        ]
        return Trends(periods, self.notes, by=self.by)


def is_page(path: str | os.PathLike[str]) -> bool:
    return os.fspath(path).lower().endswith((".html", ".htm"))


def trends(classifier: ModelSource, data: Any, by: str | None = None, **options: Any) -> Trends:
    predictor = as_classifier(classifier).predictor
    hints = ReadHints(ReadOptions(**options), False, **predictor.reading)
    periods, notes = read_periods(data, hints, None if by in predictor.fields else by)
    if not periods:
        raise words.NO_ROWS_TO_COUNT()
    if predictor.quantifier is None:
        notes.append(policy_notes.PLAIN_COUNTS())
    found = trends_in(predictor, periods, notes, by)
    known = set(map(str, predictor.classes))
    if others := [name for name in found.classes if name not in known]:
        found.notes.append(policy_notes.NOT_THE_MODELS(classes=abridged(others)))
    return found


def trends_in(
    predictor: Predictor, periods: list[PeriodRows], notes: list[str], by: str | None = None
) -> Trends:
    """Of rows in memory. `by` is the name of their `parts`, or of a column of the codebook."""
    counted, corpora, certainties = [], [], []
    routes = dict(
        zip(map(str, predictor.classes), predictor.fields.get(by or "", ()), strict=False)
    )
    with task(Message("Counting"), len(periods)) as advance:
        for rows in periods:
            facts, certainty, answers = _counted(predictor, rows)
            final = _final_classes(predictor, rows, answers)
            counted.append(facts | _tallied(final, rows.parts, routes))
            corpus, drawn = _sample(predictor, rows, _MOST_TEXTS_TO_SEARCH // len(periods) + 1)
            corpora.append(corpus)
            certainties.append(certainty[drawn[corpus.distinct]])
            advance(1)
    if any(len(own.texts) < len(rows.texts) for own, rows in zip(corpora, periods, strict=True)):
        notes = [*notes, words.SAMPLED(rows=max(len(own.texts) for own in corpora))]
    rows_in_own = np.concatenate([own.distinct for own in corpora])
    whole = Corpus([own.texts[row] for own in corpora for row in own.distinct.tolist()])
    numbers = np.repeat(np.arange(len(periods)), [len(own.distinct) for own in corpora])
    certainty = np.concatenate(certainties)
    with task(Message("Looking for what is rising")):
        unsure = certainty <= np.quantile(certainty if len(certainty) else 0, _UNSURE_SHARE)
        found = risen(predictor, whole, numbers, unsure, len(periods))
        recurring = [
            _with_new(
                own.recurring(_MOST_MATTERS), [own.matter(rows_in_own[t]) for t in new.topics]
            )
            for own, new in zip(corpora, found, strict=True)
        ]
    phrases = {each for own in found for each in own.phrases}
    phrases |= {each for own in recurring for matter in own for each in matter.phrases}
    names = Names(text[:_CHARACTERS_FOR_NAMES] for text in whole.texts)
    rare = frozenset(
        (at, phrase)
        for at, (corpus, own) in enumerate(zip(corpora, recurring, strict=True))
        for phrase in {phrase for matter in own for phrase in matter.phrases}
        if corpus.people_saying(phrase) < FEWEST_TEXTS_TO_SHOW
    )
    done = [
        Period(**facts, rising=new.phrases, recurring=own)
        for facts, new, own in zip(counted, found, recurring, strict=True)
    ]
    return Trends(
        done, notes, frozenset(filter(names.are_in, filterfalse(is_place, phrases))), rare, by
    )


def _with_new(matters: list[Matter], topics: list[Matter]) -> list[Matter]:
    """New topics come first. One that is mostly a matter is that matter."""
    first = []
    for topic in topics:
        rows = set(topic.rows)
        same = (each for each in matters if 2 * len(rows.intersection(each.rows)) >= len(rows))
        if (own := next(same, topic)) not in first:
            first.append(own)
    return [replace(each, is_new=True) for each in first] + [m for m in matters if m not in first]


def _final_classes(predictor: Predictor, rows: PeriodRows, answers: list[Any]) -> list[list[str]]:
    """A person's label, or else the answer in the sheet, or else the model's."""
    if rows.final is not None:
        return rows.final
    tree, final = predictor.policy.tree.with_labels(predictor.classes), []
    present = cache(lambda label: str(tree.present(label)))
    for label, given, own in zip(rows.labels, rows.answered or rows.labels, answers, strict=True):
        own = own if predictor.multilabel else [] if own is None else [own]
        chosen = label if label is not None else given if given is not None else own
        final.append(list(dict.fromkeys(map(present, chosen))))
    return final


def _tallied(
    final: list[list[str]], parts: list[str | None] | None, routes: dict[str, str | None]
) -> dict[str, Any]:
    """`routes` has each class's part, where that follows from the class."""
    by = defaultdict[str, Counter[str]](Counter)
    for part, own in zip(parts or (), final, strict=False):
        by[part or ""].update(own)
    for name in chain.from_iterable(final) if routes and parts is None else ():
        by[routes.get(name) or ""][name] += 1
    largest_first = sorted(by.items(), key=lambda item: -item[1].total())
    return {
        "tally": dict(Counter(chain.from_iterable(final)).most_common()),
        "unclassed": sum(not own for own in final),
        "by": {part: dict(own.most_common()) for part, own in largest_first},
    }


def _counted(
    predictor: Predictor, rows: PeriodRows
) -> tuple[dict[str, Any], np.ndarray, list[Any]]:
    """A period's estimates, and each row's certainty and answer."""
    classes, checked = predictor.classes, np.array([each is not None for each in rows.labels])
    labels: list[Any] = []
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
        labels += answers.labels()
    known, others = _known(predictor, rows, checked)
    plain = known + signals.reshape(-1, 2).sum(axis=1)
    counts, low, high = (
        predictor.quantifier.counts(signals, known) if predictor.quantifier else [plain] * 3
    )
    names = list(map(str, classes))
    facts: dict[str, Any] = {"period": rows.name, "rows": len(checked)}
    facts["checked"] = int(checked.sum())
    if rows.final is not None:
        tally = dict(Counter(chain.from_iterable(rows.final)))
        facts |= {"counts": tally, "intervals": {}, "predicted": tally}
    else:
        ends = zip(low.round(1).tolist(), high.round(1).tolist(), strict=True)
        # Any unchecked row may be of a class that the model lacks.
        unknown = {name: (count, count + int((~checked).sum())) for name, count in others.items()}
        facts["counts"] = dict(zip(names, counts.round(1).tolist(), strict=False)) | others
        facts["intervals"] = dict(zip(names, ends, strict=False)) | unknown
        facts["predicted"] = dict(zip(names, predicted.tolist(), strict=True))
    return facts, np.concatenate(certainty), labels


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


def _sample(predictor: Predictor, rows: PeriodRows, most: int) -> tuple[Corpus, np.ndarray]:
    """The rows to search, and their places in the period."""
    drawn = np.sort(np.random.default_rng(0).permutation(len(rows.texts))[:most])
    positions = rows.positions or range(len(rows.texts))
    given: list[Any] = [rows.texts, rows.people, rows.weights, rows.times, positions]
    taken: list[Any] = [column and [column[row] for row in drawn.tolist()] for column in given]
    return Corpus(predictor.visible(taken[0]), *taken[1:]), drawn
