"""Labelled texts as models see them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from fenlei.data.copies import number_values, split_groups, text_hashes
from fenlei.messages import usage_errors
from fenlei.messages.message import FenleiError
from fenlei.text.texts import Texts


@dataclass(eq=False)
class Examples:
    """Rows to learn from. A subset keeps every class, even one that it has no row of.

    `targets` holds class numbers, or for multi-label a row of booleans for each text. Rows share
    a number in `copies` if their normalised texts are equal, and in `owners` if the user put them
    in one group. `positions` gives each row's place in the caller's lists.
    """

    texts: Texts
    targets: np.ndarray
    classes: list[Any]
    copies: np.ndarray
    owners: np.ndarray | None
    positions: np.ndarray
    learnt: dict[Hashable, Any] = field(default_factory=dict)
    """What trials on exactly these rows may share."""

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def multilabel(self) -> bool:
        return self.targets.ndim == 2

    @property
    def distinct_texts(self) -> int:
        return int(np.count_nonzero(np.bincount(self.copies)))

    @cached_property
    def groups(self) -> np.ndarray:
        """Rows with one number (copies, near copies, one owner) stay on one side of a split."""
        return split_groups(self.texts.codes, self.copies, self.owners)

    def class_sizes(self) -> np.ndarray:
        if self.multilabel:
            return self.targets.sum(axis=0)
        return np.bincount(self.targets, minlength=len(self.classes))

    def members(self, first: int = 0, last: int | None = None) -> np.ndarray:
        """Whether each row belongs to each class from `first` up to `last`."""
        if self.multilabel:
            return self.targets[:, first:last]
        return self.targets[:, None] == np.arange(len(self.classes))[first:last]

    def take(self, rows: np.ndarray) -> "Examples":
        subset = Examples(
            self.texts.take(rows),
            self.targets[rows],
            self.classes,
            self.copies[rows],
            None if self.owners is None else self.owners[rows],
            self.positions[rows],
        )
        if "groups" in vars(self):
            subset.groups = self.groups[rows]
        return subset


def gather_examples(
    texts: Sequence[str], labels: Sequence[Any], groups: Sequence[Any] | None = None
) -> Examples:
    """The rows that have a text, in an order set by their content so that the given one is lost."""
    for name, column in (("labels", labels), ("groups", groups)):
        if column is not None and len(column) != len(texts):
            raise FenleiError(f"There are {len(texts)} texts but {len(column)} {name}.")
    everything = Texts(texts)
    rows = np.flatnonzero(everything.codes.lengths)
    classes, targets = number_labels([labels[row] for row in rows.tolist()])
    if len(classes) < 2:
        found = f"only one class ({classes[0]!r})" if classes else "no row with a text and a label"
        raise FenleiError(
            f"The data has {found}. A classifier needs rows of at least two classes: "
            "add some, or choose another column with --label."
        )
    copies = np.unique(text_hashes(everything.codes[rows]), return_inverse=True)[1]
    owners = number_owners(groups, rows, copies)
    keys = [*(np.packbits(targets, axis=1).T if targets.ndim == 2 else [targets]), copies]
    order = np.lexsort(keys if owners is None else [owners, *keys])
    return Examples(everything.take(rows), targets, classes, copies, owners, rows).take(order)


def number_labels(labels: Sequence[Any]) -> tuple[list[Any], np.ndarray]:
    """The sorted classes, and the labels as `Examples.targets`."""
    several = list, tuple, set, np.ndarray
    if not any(issubclass(kind, several) for kind in set(map(type, labels))):
        classes = _sorted_classes(set(labels))
        return classes, number_values(labels, classes)
    lists = [label if isinstance(label, several) else [label] for label in labels]
    flat = list(chain.from_iterable(lists))
    classes = _sorted_classes(set(flat))
    targets = np.zeros((len(lists), len(classes)), bool)
    rows = np.repeat(np.arange(len(lists)), list(map(len, lists)))
    targets[rows, number_values(flat, classes)] = True
    return classes, targets


def _sorted_classes(labels: set[Any]) -> list[Any]:
    classes = [label.item() if isinstance(label, np.generic) else label for label in labels]
    for label in classes:
        if not isinstance(label, str | int | float) or label != label or label == "":
            raise usage_errors.BAD_LABEL(label=label)
    return sorted(classes, key=lambda label: (isinstance(label, str), label))


def number_owners(
    groups: Sequence[Any] | None, rows: np.ndarray, copies: np.ndarray
) -> np.ndarray | None:
    """A number for the group of each of `rows`. One with a blank group goes with its copies."""
    if groups is None:
        return None
    names = [str(groups[row]) for row in rows.tolist()]
    distinct = sorted(set(names))
    blank = np.isin(names, ["", "None", "nan", "<NA>"])
    return np.where(blank, len(distinct) + copies, number_values(names, distinct))
