"""What some texts are about, with no model and no label: their topics and recurring matters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from fenlei.data.copies import number_copies
from fenlei.features.vectors import WordVectors
from fenlei.labelling.matters import find_matters
from fenlei.labelling.phrases import Phrases, openings
from fenlei.labelling.topics import TopicFinder
from fenlei.text.texts import Texts

FEWEST_PEOPLE = 3
_SHORTEST_MATTER = 5  # In characters. Less is a stock reply, such as 无 or "none".
_LEAST_STANDING = 1.5
_TYPICAL_TEXTS, _PHRASES_IN_A_NAME, _CHARACTERS_IN_A_NAME = 3, 3, 20


@dataclass(frozen=True, kw_only=True)
class Topic:
    """`rows` are positions from 0, and `typical` the texts that show it best."""

    name: str
    phrases: list[str]
    rows: list[int]
    typical: list[str]
    description: str = ""

    @property
    def size(self) -> int:
        return len(self.rows)

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, "size": self.size} | vars(self)


@dataclass(frozen=True, kw_only=True)
class Matter(Topic):
    """`weight` counts each of its `people` once. `first` and `last` are dates, if rows have any."""

    people: int
    weight: float
    first: str | None
    last: str | None
    is_new: bool = False


def name_of(phrases: Sequence[str]) -> str:
    return "·".join(phrases[:_PHRASES_IN_A_NAME])


@dataclass(frozen=True)
class Corpus:
    """Texts, and where it is known, who wrote each, what it weighs and when it came. `positions`
    are what the results call the rows; by default, their own."""

    texts: Sequence[str]
    people: Sequence[Any] | None = None
    weights: Sequence[float | None] | None = None
    times: Sequence[datetime | None] | None = None
    positions: Sequence[int] | None = None
    seed: int = 0

    @cached_property
    def read(self) -> Texts:
        return openings(self.texts)

    @cached_property
    def phrases(self) -> Phrases:
        return Phrases(self.read)

    @cached_property
    def _copies(self) -> list[np.ndarray]:
        """The rows of each different text, in an order that depends only on the texts."""
        numbers, normalised = number_copies(self.read.codes), self.read.normalised()
        order = np.argsort(numbers, kind="stable")
        sets = np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1) if len(order) else []
        sets = sorted(
            (each for each in sets if normalised[each[0]]), key=lambda s: normalised[s[0]]
        )
        return [sets[at] for at in np.random.default_rng(self.seed).permutation(len(sets))]

    @cached_property
    def distinct(self) -> np.ndarray:
        """One row of each different text that is not blank."""
        return np.array([rows[0] for rows in self._copies], np.int64)

    def topics(self, count: int | None = None, vectors: WordVectors | None = None) -> list[Topic]:
        """The largest first."""
        topics = [Topic(**self._described(rows)) for rows in self.splits([count], vectors)]
        return sorted(topics, key=lambda topic: -topic.size)

    def splits(
        self, counts: Sequence[int | None], vectors: WordVectors | None = None
    ) -> Iterator[np.ndarray]:
        """For each count in turn, each topic's rows, the most typical first."""
        with threadpool_limits(1, "blas"):
            finder = TopicFinder(self.read.take(self.distinct), vectors)
            every = [finder.topics(count, self.seed) for count in counts]
        for found in every:
            order = np.argsort(-found.typicality, kind="stable")
            yield from (
                self._rows(order[found.numbers[order] == at]) for at in np.unique(found.numbers)
            )

    def recurring(self, most: int) -> list[Matter]:
        """By their weight, which counts for less in a matter that shades into other texts."""
        own = np.flatnonzero(self.read.codes.lengths[self.distinct] >= _SHORTEST_MATTER)
        if not len(own):
            return []
        sizes = np.array([len(self._people(self._copies[at])) for at in own.tolist()])
        ranked = []
        for members, clarity in find_matters(Texts(self.read.take(self.distinct[own]).raw), sizes):
            people = self._people(rows := self._rows(own[members]))
            if len(people) >= FEWEST_PEOPLE and clarity * len(people) >= _LEAST_STANDING:
                ranked.append((clarity * sum(people.values()), len(rows), rows))
        ranked.sort(key=lambda each: each[:2], reverse=True)
        return [self.matter(rows) for *_, rows in ranked[:most]]

    def matter(self, rows: np.ndarray) -> Matter:
        """Of these rows, the most typical first."""
        people = self._people(rows)
        days = [
            f"{time:%Y-%m-%d}" for at in rows.tolist() if self.times and (time := self.times[at])
        ]
        return Matter(
            **self._described(rows),
            people=len(people),
            weight=sum(people.values()),
            first=min(days, default=None),
            last=max(days, default=None),
        )

    def people_saying(self, phrase: str) -> int:
        """Where people are unknown, copies of a text may all be one person's."""
        (said,) = Texts([phrase.replace(" ", "")], masked=False).normalised()
        rows = self._unspaced.str.contains(said, literal=True).arg_true().to_numpy()
        return len(self._people(rows)) if self.people else self._unspaced.gather(rows).n_unique()

    @cached_property
    def _unspaced(self) -> pl.Series:
        texts = (text.encode(errors="replace").decode() for text in self.read.normalised())
        return pl.Series([text.replace(" ", "") for text in texts], dtype=pl.String)

    def _rows(self, members: np.ndarray) -> np.ndarray:
        """One row of each of these different texts, then their copies."""
        copies = (self._copies[at][1:] for at in members.tolist())
        return np.concatenate([self.distinct[members], *copies])

    def _people(self, rows: np.ndarray) -> dict[Any, float]:
        """Each one's heaviest row. A row with no person is one by itself."""
        found: dict[Any, float] = {}
        for row in rows.tolist():
            person = self.people[row] if self.people else None
            weight = self.weights[row] if self.weights else None
            key = (row,) if person is None else person
            found[key] = max(found.get(key, 0.0), 1.0 if weight is None else weight)
        return found

    def _described(self, rows: np.ndarray) -> dict[str, Any]:
        phrases = self.phrases.describing(rows)
        typical = list(dict.fromkeys(self.texts[row] for row in rows[:1000].tolist()))
        listed = np.sort(rows).tolist()
        return {
            "name": name_of(phrases) or self.read.raw[rows[0]][:_CHARACTERS_IN_A_NAME],
            "phrases": phrases,
            "rows": [self.positions[row] for row in listed] if self.positions else listed,
            "typical": typical[:_TYPICAL_TEXTS],
        }
