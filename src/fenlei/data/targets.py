"""Each row's classes. One type for each kind of labelling answers all that differs between them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Any, ClassVar, Self

import numpy as np

from fenlei.data.values import number_values
from fenlei.runtime.imports import Sparse, late

Pairs = tuple[np.ndarray, np.ndarray]
"""Rows, in order, and beside each the number of a class that it has."""


@dataclass(frozen=True, eq=False)
class Targets(ABC):
    """True or predicted classes. A subset keeps every class, even one that it has no row of."""

    classes: list[Any]
    values: np.ndarray

    multilabel: ClassVar[bool]
    measures: ClassVar[tuple[str, ...]]
    """What is scored, the headline first."""
    _no_class: ClassVar[int]

    @staticmethod
    def of(labels: Sequence[Any], first: Sequence[Any] = ()) -> "Targets":
        """From a `Dataset`'s labels. The classes after the `first` are sorted."""
        kind = MultiLabel if len(labels) and isinstance(labels[0], list) else SingleLabel
        flat = list(chain.from_iterable(labels)) if kind.multilabel else labels
        rows = np.repeat(np.arange(len(labels)), list(map(len, labels)) if kind.multilabel else 1)
        classes = [*first, *sorted(set(flat) - set(first), key=lambda c: (isinstance(c, str), c))]
        return kind.from_pairs(classes, len(labels), (rows, number_values(flat, classes)))

    @classmethod
    @abstractmethod
    def from_pairs(cls, classes: list[Any], rows: int, pairs: Pairs) -> Self: ...

    @abstractmethod
    def pairs(self) -> Pairs: ...

    @abstractmethod
    def members(self, classes: slice = slice(None)) -> np.ndarray:
        """Whether each row has each of these classes."""

    @abstractmethod
    def has(self, rows: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """Whether each of these rows has the class with the number beside it."""

    @abstractmethod
    def strata(self) -> np.ndarray:
        """The class by which a split stratifies each row."""

    @abstractmethod
    def sort_keys(self) -> list[np.ndarray]: ...

    @abstractmethod
    def labels(self, probabilities: np.ndarray | None = None) -> list[Any]:
        """Each row's label as a user sees it. Several go by falling probability."""

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return replace(self, values=self.values[rows])

    def sizes(self, weights: np.ndarray | None = None) -> np.ndarray:
        rows, numbers = self.pairs()
        return np.bincount(numbers, None if weights is None else weights[rows], len(self.classes))

    def matches(self, other: "Targets") -> np.ndarray:
        """Whether each row has exactly the other's classes."""
        return (self.values == other.values).all(axis=tuple(range(1, self.values.ndim)))

    def within(self, other: "Targets") -> np.ndarray:
        """Whether each row has a class, and none that the other lacks."""
        rows, numbers = self.pairs()
        wrong = np.bincount(rows, ~other.has(rows, numbers), len(self))
        return (np.bincount(rows, minlength=len(self)) > 0) & (wrong == 0)

    def includes(self, numbers: np.ndarray) -> np.ndarray:
        """Whether each row has the class with its number."""
        return self.has(np.arange(len(self)), numbers)

    def includes_any(self, numbers: Sequence[int]) -> np.ndarray:
        return np.any([self.includes(np.full(len(self), each)) for each in numbers], axis=0)

    def matrix(self) -> Sparse:
        pairs, shape = self.pairs(), (len(self), len(self.classes))
        return late("scipy.sparse").csr_array((np.ones(len(pairs[0])), pairs), shape)

    def clear(self, rows: np.ndarray) -> None:
        self.values[rows] = self._no_class

    def always(self, number: int) -> Self:
        """As many rows, each with just this class."""
        rows = np.arange(len(self))
        return self.from_pairs(self.classes, len(self), (rows, np.full(len(self), number)))

    def among(self, classes: list[Any]) -> Self:
        """The same rows, where `classes` has some more after ours."""
        return self.from_pairs(classes, len(self), self.pairs())

    def only_first(self, count: int) -> Self:
        """The same rows, without any class after the first few."""
        rows, numbers = self.pairs()
        kept = numbers < count
        return self.from_pairs(self.classes[:count], len(self), (rows[kept], numbers[kept]))

    def _names(self) -> np.ndarray:
        return np.array([*self.classes, None], object)


class SingleLabel(Targets):
    """`values` has class numbers, and -1 for an empty text's prediction."""

    multilabel = False
    measures = ("accuracy", "macro_f1", "micro_f1")
    _no_class = -1

    @classmethod
    def from_pairs(cls, classes: list[Any], rows: int, pairs: Pairs) -> Self:
        values = np.full(rows, -1)
        values[pairs[0]] = pairs[1]
        return cls(classes, values)

    def pairs(self) -> Pairs:
        rows = np.flatnonzero(self.values >= 0)
        return rows, self.values[rows]

    def members(self, classes: slice = slice(None)) -> np.ndarray:
        return self.values[:, None] == np.arange(len(self.classes))[classes]

    def has(self, rows: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        return self.values[rows] == numbers

    def strata(self) -> np.ndarray:
        return self.values

    def sort_keys(self) -> list[np.ndarray]:
        return [self.values]

    def labels(self, probabilities: np.ndarray | None = None) -> list[Any]:
        return self._names()[self.values].tolist()


class MultiLabel(Targets):
    """`values` has a row of booleans for each text."""

    multilabel = True
    measures = ("precision_at_1", *SingleLabel.measures)
    _no_class = False

    @classmethod
    def from_pairs(cls, classes: list[Any], rows: int, pairs: Pairs) -> Self:
        values = np.zeros((rows, len(classes)), bool)
        values[pairs] = True
        return cls(classes, values)

    def pairs(self) -> Pairs:
        return np.divmod(np.flatnonzero(self.values), len(self.classes))

    def members(self, classes: slice = slice(None)) -> np.ndarray:
        return self.values[:, classes]

    def has(self, rows: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        return self.values[rows, numbers]

    def strata(self) -> np.ndarray:
        return self.values[:, np.argsort(self.sizes(), kind="stable")].argmax(axis=1)  # The rarest.

    def sort_keys(self) -> list[np.ndarray]:
        return list(np.packbits(self.values, axis=1).T)

    def labels(self, probabilities: np.ndarray | None = None) -> list[Any]:
        rows, numbers = self.pairs()
        if probabilities is not None:
            numbers = numbers[np.lexsort([-probabilities[rows, numbers], rows])]
        names = self._names()[numbers].tolist()
        ends = np.searchsorted(rows, np.arange(len(self) + 1))
        return [names[start:end] for start, end in pairwise(ends.tolist())]


def concatenate(parts: Sequence[Any]) -> Any:
    """Arrays or targets, end to end."""
    if isinstance(parts[0], Targets):
        return replace(parts[0], values=concatenate([part.values for part in parts]))
    return np.concatenate(parts)
