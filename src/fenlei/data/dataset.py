"""The user's rows, with what the user should know about how they were read."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple

from fenlei.data.class_tree import ClassTree
from fenlei.data.options import ReadOptions
from fenlei.data.policy import Policy
from fenlei.data.values import as_labels, as_list, as_texts, as_weights
from fenlei.data.votes import Agreement
from fenlei.messages import abridged, read_notes, teacher_notes, terminal, usage_errors

_COLUMNS = ("texts", "labels", "rows", "groups", "weights", "sampling_weights", "times")
_A_MACHINE = teacher_notes.A_MACHINE()


class Skipped(NamedTuple):
    row: int | str
    reason: str


def skipped_notes(skipped: Sequence[Skipped], most_listed: int) -> list[str]:
    """One for each reason. Most of a month's rows go unchecked, so those are only counted."""
    reasons: dict[str, list[int | str]] = {}
    for row, reason in skipped:
        reasons.setdefault(reason, []).append(row)
    return [
        read_notes.UNCHECKED_ROWS(count=len(rows))
        if reason == read_notes.UNCHECKED
        else terminal.SKIPPED(count=len(rows), reason=reason, rows=abridged(rows, most_listed))
        for reason, rows in reasons.items()
    ]


@dataclass(repr=False)
class Dataset:
    """Each column has one entry for each usable row.

    Any list, array or series is taken, and becomes a plain list here. A row with no text, or with
    a weight of 0, moves to `skipped`.
    """

    texts: list[str]
    labels: list[Any] | None
    # The number that the user sees; with several files or sheets, "file:row".
    rows: list[int | str] = field(default_factory=list)
    groups: list[Any] | None = None
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    text_columns: list[str] = field(default_factory=list)
    label_columns: list[str] = field(default_factory=list)
    encodings: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    options: ReadOptions = field(default_factory=ReadOptions)
    # How much each row counts, in fitting and in every score.
    weights: list[float] | None = None
    # For a review sheet: how many rows each checked row stands for; 0 if it stands for none.
    sampling_weights: list[float] | None = None
    # When each row arrived, where that is known.
    times: list[datetime | None] | None = None
    time_column: str | None = None
    # Texts that nobody has labelled, with their rows and groups where those are known.
    unlabelled: list[str] = field(default_factory=list)
    unlabelled_rows: list[int | str] = field(default_factory=list)
    unlabelled_groups: list[Any] | None = None
    codebook: ClassTree = field(default_factory=ClassTree)
    policy: Policy = field(default_factory=Policy)
    # The rows that a machine labelled, which are among the labelled or the unlabelled ones too.
    machine: "Dataset | None" = None
    # The machine that gave `labels`, unless people did.
    labelled_by: str = ""
    # How well people agreed, where several labelled the same texts in one round.
    agreement: Agreement | None = None
    # The cells of any text columns that hold categories, such as a channel, and were asked for.
    categories: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.texts, self.unlabelled = as_texts(self.texts), as_texts(self.unlabelled)
        self.rows = as_list(self.rows, "rows") or list(range(1, len(self) + 1))
        for name, column in self._columns().items():
            setattr(self, name, column := as_list(column, name))
            if len(column) != len(self):
                raise usage_errors.UNEQUAL_LENGTHS(texts=len(self), count=len(column), name=name)
        if any(isinstance(group, float) and group % 1 > 0 for group in self.groups or ()):
            raise usage_errors.FRACTIONAL_GROUPS()
        self.weights = self.weights and as_weights(self.weights)
        if not (all(map(str.strip, self.texts)) and all(self.weights or ())):
            self._skip_unusable()
        self.labels = self.labels and as_labels(self.labels)

    @property
    def multilabel(self) -> bool:
        return self.labels is not None and len(self) > 0 and isinstance(self.labels[0], list)

    def take(self, positions: Sequence[int]) -> "Dataset":
        subset = copy(self)
        for name, column in self._columns().items():
            setattr(subset, name, [column[at] for at in positions])
        return subset

    def with_unlabelled(self, other: "Dataset") -> "Dataset":
        """With all of the other's texts as further unlabelled ones, in their groups."""
        parts = [
            (self.unlabelled, self.unlabelled_groups),
            (other.texts, other.groups),
            (other.unlabelled, other.unlabelled_groups),
        ]
        joined = copy(self)
        joined.unlabelled = [text for texts, _ in parts for text in texts]
        if any(groups for _, groups in parts):
            filled = (groups or [None] * len(texts) for texts, groups in parts)
            joined.unlabelled_groups = [group for groups in filled for group in groups]
        return joined

    def with_machine_labels(self, other: "Dataset") -> "Dataset":
        """With further rows from a machine: all the other's, or those that it marks as such."""
        parts = [
            each
            for each in (self.machine, other if other.machine is None else other.machine)
            if each
        ]
        joined = self.with_unlabelled(other)
        joined.machine = Dataset(
            [text for each in parts for text in each.texts],
            [label for each in parts for label in each.labels or ()],
            labelled_by=next((each.labelled_by for each in parts if each.labelled_by), _A_MACHINE),
        )
        if any(each.groups for each in parts):
            joined.machine.groups = [g for each in parts for g in each.groups or [None] * len(each)]
        if any(each.sampling_weights for each in parts):
            weights = (each.sampling_weights or [1.0] * len(each) for each in parts)
            joined.machine.sampling_weights = [weight for own in weights for weight in own]
        joined.text_columns = self.text_columns or other.text_columns
        return joined

    def to_learn_from(self) -> "Dataset":
        """With no label from a person, the machine's labels stand in."""
        if len(self) or not self.machine:
            return self
        own = {name: getattr(self.machine, name) for name in (*_COLUMNS, "labelled_by")}
        return replace(self, machine=None, **own)

    def __len__(self) -> int:
        return len(self.texts)

    def __repr__(self) -> str:
        kind = "unlabelled" if self.labels is None else "labelled"
        return f"<Dataset of {len(self):,} {kind} rows, {len(self.skipped):,} skipped>"

    def _columns(self) -> dict[str, Any]:
        return {name: column for name in _COLUMNS if (column := getattr(self, name)) is not None}

    def _skip_unusable(self) -> None:
        blank, weightless = read_notes.BLANK_TEXT(), read_notes.ZERO_WEIGHT()
        reasons = {at: weightless for at, weight in enumerate(self.weights or ()) if not weight}
        reasons |= {at: blank for at, text in enumerate(self.texts) if not text.strip()}
        self.skipped = self.skipped + [
            Skipped(self.rows[at], reasons[at]) for at in sorted(reasons)
        ]
        vars(self).update(vars(self.take([at for at in range(len(self)) if at not in reasons])))


def as_machine_labelled(given: Any) -> Dataset:
    """From a pair of texts and labels. A text that the machine left blank is only unlabelled."""
    if not (isinstance(given, tuple | list) and len(given) == 2 and not isinstance(given[0], str)):
        raise teacher_notes.NOT_A_PAIR()
    texts, labels = as_texts(given[0]), as_list(given[1], "labels")
    rows = Dataset(texts, None)
    if len(labels) != len(texts):
        raise usage_errors.UNEQUAL_LENGTHS(texts=len(texts), count=len(labels), name="labels")
    answered = [
        at
        for at, label in enumerate(labels)
        if label is not None and label == label and label != ""
    ]
    rows.machine = Dataset([texts[at] for at in answered], [labels[at] for at in answered])
    return rows
