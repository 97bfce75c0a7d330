"""How a new model did against an old one, or against another system's answers."""

import os
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from fenlei.classifier import Classifier
from fenlei.data.class_tree import spelt_as
from fenlei.data.dataset import Dataset
from fenlei.data.targets import Targets
from fenlei.evaluation.checks.overlap import scored_texts
from fenlei.evaluation.outcomes import Outcomes, chance_of_fall, paired_difference
from fenlei.evaluation.scores import Evaluation
from fenlei.io.columns.labels import TYPED_SIGNS, parts_of
from fenlei.io.write.output import write_table
from fenlei.messages import Template, abridged, llm_messages, policy_errors, policy_notes
from fenlei.messages.measures import measure_names
from fenlei.text.normalise import normalise

_VERDICTS = {"better": policy_notes.BETTER, "worse": policy_notes.WORSE, "tied": policy_notes.TIED}
_COLUMN_VERDICTS = {
    "better": llm_messages.MODEL_IS_BETTER,
    "worse": llm_messages.COLUMN_IS_BETTER,
    "tied": llm_messages.TIED_WITH_COLUMN,
}
_SHARES_SENT_ON = (0.0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.75, 1.0)

_RISK = 0.05
_LEAST_LOSS = 0.1  # Of a class's F1. A model that only stops overusing a class has lost nothing.
# Leaving rows out on a false alarm costs only some precision, so a weak sign of overlap is enough.
_SIGN_OF_OVERLAP = 0.02


@dataclass(frozen=True)
class WorseClass:
    label: Any
    rows: int
    old_recall: float
    new_recall: float
    lost: bool
    """Whether the fall is large, and beyond chance even among so many classes."""


@dataclass(frozen=True, eq=False)
class Against:
    """`difference` is new minus old accuracy. `changed` has the rows whose answer changed.
    `basis` says which rows were compared."""

    basis: str
    rows: int
    old: float
    new: float
    interval: tuple[float, float]
    worse_classes: list[WorseClass]
    changed: pl.DataFrame
    flagged: tuple[float, float] | None = field(default=None, kw_only=True)
    """For a retrained model, the shares of the rows that the old and the new send to review."""

    @property
    def difference(self) -> float:
        return self.new - self.old

    @property
    def verdict(self) -> str:
        return "better" if self.interval[0] > 0 else "worse" if self.interval[1] < 0 else "tied"

    @property
    def lost_classes(self) -> list[Any]:
        return [each.label for each in self.worse_classes if each.lost]

    @property
    def passes(self) -> bool:
        return self.verdict != "worse" and not self.lost_classes

    def sentences(self) -> list[str]:
        (low, high), measure = self.interval, measure_names(["accuracy"])["accuracy"]
        counts = {"basis": self.basis, "changed": len(self.changed)}
        lost = policy_notes.LOST_CLASSES(classes=abridged(self.lost_classes))
        said: list[str] = [
            *([lost] if self.lost_classes else []),
            _VERDICTS[self.verdict](measure=measure, new=self.new, old=self.old),
            policy_notes.DIFFERENCE(difference=self.difference, low=low, high=high, **counts),
        ]
        if self.flagged:
            said.append(policy_notes.REVIEW_LOADS(old=self.flagged[0], new=self.flagged[1]))
        return said

    def save(self, path: str | os.PathLike[str], language: str = "en") -> None:
        """Write the sheet of changed rows."""
        write_table(self.changed, path, language=language)

    def to_dict(self) -> dict[str, Any]:
        own = ("difference", "interval", "verdict", "old", "new", "rows", "passes")
        return {name: getattr(self, name) for name in own} | {
            "changed": len(self.changed),
            "worse_classes": list(map(asdict, self.worse_classes)),
        }


@dataclass(frozen=True)
class Hybrid:
    """The accuracy if this share of the rows, the least sure, takes the other system's answer."""

    share: float
    accuracy: float


@dataclass(frozen=True, eq=False)
class AgainstColumn(Against):
    """The other system is in the old model's place."""

    hybrid: list[Hybrid]
    notes: list[str]

    def sentences(self) -> list[str]:
        (low, high), measure = self.interval, measure_names(["accuracy"])["accuracy"]
        counts = {"basis": self.basis, "changed": len(self.changed)}
        return [
            _COLUMN_VERDICTS[self.verdict](measure=measure, new=self.new, old=self.old),
            llm_messages.DIFFERENCE(difference=self.difference, low=low, high=high, **counts),
        ]

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"hybrid": list(map(asdict, self.hybrid))}


def compare_with_column(
    evaluation: Evaluation, classifier: Classifier, answers: Sequence[list[str] | None]
) -> AgainstColumn:
    """`answers` has the names that each row of the data was given, or None for no answer."""
    scored, tree = evaluation.outcomes, classifier.predictor.policy.tree
    rows = scored.take(np.array([answers[at] is not None for at in scored.positions], bool))
    given = [answers[at] or [] for at in rows.positions.tolist()]
    known = rows.truth.classes
    spelt = {spell(str(label)): label for spell in (normalise, str) for label in known}

    def class_of(name: str) -> Any:
        present = str(tree.present(name))
        return spelt.get(present, spelt_as(present, spelt))

    if rows.truth.multilabel:
        typed = evaluation.data.options.label_sep
        sign = re.compile(re.escape(typed)) if typed else TYPED_SIGNS
        joined = {name for name in set(chain(*given)) if class_of(name) is None}
        given = [
            [part for name in own for part in (parts_of(name, sign) if name in joined else [name])]
            for own in given
        ]
    meant = {name: class_of(name) for name in dict.fromkeys(chain(*given))}
    strange = [name for name, label in meant.items() if label is None]
    if len(strange) == len(meant):
        raise llm_messages.COLUMN_IS_OTHER(
            found=abridged(strange or ["-"]), classes=abridged(known)
        )
    meant |= {name: name for name in strange}
    labels: list[Any] = [[meant[name] for name in own] for own in given]
    if not rows.truth.multilabel:  # Several names, or none, are no class.
        labels = [own[0] if len(own) == 1 else str(own) for own in labels]
    theirs = Targets.of(labels, known)
    classes = theirs.classes
    after = replace(rows, truth=rows.truth.among(classes), predicted=rows.predicted.among(classes))
    before = replace(after, predicted=theirs)
    blank, odd = len(scored) - len(rows), sum(not set(own).isdisjoint(strange) for own in given)
    notes: list[str] = [llm_messages.BLANK_IN_COLUMN(rows=blank)] if blank else []
    notes += [llm_messages.STRANGE_IN_COLUMN(rows=odd, names=abridged(strange, 5))] if odd else []
    compared = _compared(evaluation.data, before, after, llm_messages.ANSWERED_ROWS)
    return AgainstColumn(**vars(compared), hybrid=_hybrid(before, after, classifier), notes=notes)


def _hybrid(theirs: Outcomes, own: Outcomes, classifier: Classifier) -> list[Hybrid]:
    """Rows go in the order in which `predict` would send them on."""
    certainty = classifier.predictor.decisions.open_certainty(own.certainty, own.rules)
    order = np.lexsort([own.positions, certainty])
    was, now = (each.truth.matches(each.predicted)[order] for each in (theirs, own))
    weights, is_open = own.weights[order], certainty[order] < np.inf
    reached = np.cumsum(weights) / weights.sum()
    right = (np.where(is_open & (reached <= share + 1e-9), was, now) for share in _SHARES_SENT_ON)
    accuracies = (float(np.average(each, weights=weights)) for each in right)
    return list(map(Hybrid, _SHARES_SENT_ON, accuracies))


def compare_with_old(every_row: Evaluation, new: Classifier, old: Classifier) -> Against:
    """If either model seems to have seen some rows, on those that neither can have seen.

    Seen rows gather among those that only their model gets right, so those are tested apart too.
    """
    before, after = _paired(every_row, new, old)
    was, now = (each.truth.matches(each.predicted) for each in (before, after))
    unseen, has_sign = np.ones(len(after), bool), False
    for predictor, wins in ((new.predictor, now & ~was), (old.predictor, was & ~now)):
        if sketch := predictor.sketch:
            codes = scored_texts(every_row, predictor).codes
            overlap, keys = sketch.overlap(codes), sketch.keys(codes)
            chance = min(sketch.chance_of(keys), sketch.chance_of(keys[wins]))
            has_sign |= overlap.is_certain or chance < _SIGN_OF_OVERLAP
            unseen &= ~overlap.hits
    if not has_sign:
        return _compared(every_row.data, before, after, policy_notes.NO_SIGN_OF_SEEING)
    before, after = before.take(unseen), after.take(unseen)
    return _compared(every_row.data, before, after, policy_notes.UNSEEN_BY_BOTH)


def compare_on(
    later: np.ndarray, held_out: Evaluation, new: Classifier, old: Classifier
) -> Against:
    """The new model's held-out answers, on the rows that were labelled after the old one."""
    before, after = (each.take(later) for each in _paired(held_out, new, old))
    found = _compared(held_out.data, before, after, policy_notes.LABELLED_SINCE)
    review = old.predictor.answer([held_out.data.texts[at] for at in after.positions]).review
    was, now = (float(np.average(each, weights=after.weights)) for each in (review, after.review))
    return replace(found, flagged=(was, now))


def compare_retrained(held_out: Evaluation, new: Classifier, old: Classifier) -> Against:
    """Where only the old model's sketch can say which rows were labelled after it."""
    if not (held_out.scores and (sketch := old.predictor.sketch)):
        raise policy_errors.NOTHING_TO_COMPARE()
    seen = sketch.overlap(scored_texts(held_out, old.predictor).codes).hits
    return compare_on(~seen, held_out, new, old)


def _paired(evaluation: Evaluation, new: Classifier, old: Classifier) -> tuple[Outcomes, Outcomes]:
    rows, answers = evaluation.outcomes, _old_answers(evaluation, new, old)
    classes = answers.classes
    rows = replace(rows, truth=rows.truth.among(classes), predicted=rows.predicted.among(classes))
    return replace(rows, predicted=answers), rows


def _compared(data: Dataset, before: Outcomes, after: Outcomes, basis: Template) -> Against:
    if not (rows := len(after)):
        raise policy_errors.NOTHING_TO_COMPARE()
    was, now = (each.truth.matches(each.predicted) for each in (before, after))
    shares = paired_difference(was, now, after.weights, after.groups)
    worse, changed = _worse_classes(before, after), _changed(data, before, after)
    return Against(basis(rows=rows), rows, *shares, worse, changed)


def _old_answers(evaluation: Evaluation, new: Classifier, old: Classifier) -> Targets:
    """Under the new model's names, so that a renamed or merged class is no mistake."""
    rows, theirs = evaluation.outcomes, old.predictor.classes
    names = [new.predictor.policy.tree.present(each, old.predictor.policy.tree) for each in theirs]
    spelt = {normalise(str(label)): at for at, label in enumerate(rows.truth.classes)}
    shared = [spelt.get(normalise(str(name)), -1) for name in names]
    if max(shared) < 0 or old.predictor.multilabel != rows.truth.multilabel:
        raise policy_errors.OTHER_KIND_OF_MODEL(
            new=abridged(new.predictor.classes), old=abridged(theirs)
        )
    classes = rows.truth.classes + theirs
    numbers = np.where(
        np.array(shared) >= 0, shared, len(rows.truth.classes) + np.arange(len(theirs))
    )
    given, own = old.predictor.answer(
        [evaluation.data.texts[at] for at in rows.positions]
    ).chosen.pairs()
    return rows.truth.from_pairs(classes, len(rows), (given, numbers[own]))


def _worse_classes(before: Outcomes, after: Outcomes) -> list[WorseClass]:
    """Those whose recall fell by more than chance, the largest fall first."""
    worse, present = [], np.flatnonzero(after.truth.sizes()).tolist()
    old_f1, new_f1 = ({own.label: own.f1 for own in each.per_class()} for each in (before, after))
    for number in present:
        own = after.truth.includes_any([number])
        was, now = (each.predicted[own].includes_any([number]) for each in (before, after))
        old, new, (_, high) = paired_difference(was, now, after.weights[own], after.groups[own])
        label, chance = after.truth.classes[number], chance_of_fall(was, now, after.groups[own])
        lost = chance < _RISK / len(present) and new_f1[label] < (1 - _LEAST_LOSS) * old_f1[label]
        if high < 0 or lost:
            worse.append(WorseClass(label, int(own.sum()), old, new, lost))
    return sorted(worse, key=lambda each: each.new_recall - each.old_recall)


def _changed(data: Dataset, before: Outcomes, after: Outcomes) -> pl.DataFrame:
    rows = np.flatnonzero(~after.predicted.matches(before.predicted))
    rows = rows[np.argsort(after.positions[rows])]
    changed = data.take(after.positions[rows].tolist())
    labels = {"label": after.truth, "old": before.predicted, "new": after.predicted}
    columns = {"row": changed.rows, "text": changed.texts} | {
        name: each[rows].labels() for name, each in labels.items()
    }
    return pl.DataFrame(columns, strict=False).with_columns(
        pl.selectors.by_dtype(pl.Null).cast(pl.String)
    )
