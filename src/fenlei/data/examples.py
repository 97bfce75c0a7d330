"""Labelled texts as models see them."""

import hashlib
from collections.abc import Hashable, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from fenlei.data.class_tree import ClassTree
from fenlei.data.copies import number_copies, sample_of, split_groups, unlike
from fenlei.data.dataset import Dataset
from fenlei.data.policy import Policy
from fenlei.data.targets import SingleLabel, Targets
from fenlei.data.values import MISSING, number_values
from fenlei.data.wording import text_hashes
from fenlei.messages import abridged, teacher_notes, usage_errors
from fenlei.text.scripts import Scripts
from fenlei.text.texts import Texts


@dataclass(eq=False)
class Examples:
    """Rows to learn from or to score.

    Rows share a number in `copies` if their normalised texts are equal, and in `groups` if the user
    put them in one group. `positions` gives each row's place in its `Dataset`. `weights` count in
    fitting and average 1; `score_weights` count in scores and calibration. `class_texts` has each
    class's name and description.
    """

    texts: Texts
    targets: Targets
    copies: np.ndarray
    groups: np.ndarray | None
    positions: np.ndarray
    weights: np.ndarray
    score_weights: np.ndarray
    class_texts: Texts
    unlabelled: "Examples | None" = None
    policy: Policy = field(default_factory=Policy)
    taught: "Examples | None" = None
    """Rows that a machine labelled. Like the pool, all folds share them."""
    is_machine_labelled: bool = False
    stands_for: np.ndarray | None = None
    """The sampling weights in `score_weights`, if some row stands for several."""
    cache: dict[Hashable, Any] = field(default_factory=dict)
    """What was learnt from exactly these rows, for candidates to share."""

    @classmethod
    def of(
        cls, data: Dataset, test: Dataset | None = None, classes: list[Any] | None = None
    ) -> "Examples":
        """The rows in an order set by their content, so that the given one is lost.

        `test` has further rows that will be scored, and so may not be among the unlabelled ones.
        `classes` come first and in their order, whether or not a row has them.
        """
        data = _with_known_groups(data)
        if data.labels is None:
            raise usage_errors.UNLABELLED()
        texts = Texts(data.policy.visible(data.texts))
        rows = np.flatnonzero(texts.codes.lengths)
        if not (len(rows) or data.codebook):
            raise teacher_notes.ONLY_MACHINE() if data.machine else usage_errors.NO_LABELLED_ROW()
        targets = Targets.of([data.labels[row] for row in rows.tolist()], classes or [])
        targets = targets.among(targets.classes + data.codebook.beyond(targets.classes))
        if data.machine and not data.codebook:
            targets = targets.among(
                targets.classes + _classes_beyond(data.machine, targets.classes)
            )
        copies = number_copies(texts.codes[rows])
        groups = None if data.groups is None else _number_groups(data.groups, rows, copies)
        weights, sampling = (
            np.array(each)[rows] if each else np.ones(len(rows))
            for each in (data.weights, data.sampling_weights)
        )
        weights /= np.sort(weights).mean() if len(rows) else 1
        keys = [sampling, weights, *([] if groups is None else [groups]), *targets.sort_keys()]
        scored = [data] if test is None else [data, test]
        pool = _pool_of(data, scored)
        chinese = max(texts, pool.texts, key=len).mostly_chinese() if data.codebook else False
        names = _class_texts(data.codebook, targets.classes, chinese)
        unsorted = cls(
            texts.take(rows),
            targets,
            copies,
            groups,
            rows,
            weights,
            weights * sampling,
            names,
            pool,
            data.policy,
            _taught_by(data, scored, targets) if data.machine else None,
            bool(data.labelled_by),
            sampling if (sampling > 1).any() else None,
        )
        return unsorted.take(np.lexsort([*keys, copies]))

    @classmethod
    def without_labels(cls, texts: Texts, groups: np.ndarray | None = None) -> "Examples":
        """Texts that all differ, as rows of no class."""
        rows, ones = np.arange(len(texts)), np.ones(len(texts))
        targets = SingleLabel([], np.full(len(texts), -1))
        return cls(texts, targets, rows, groups, rows, ones, 0 * ones, Texts([]))

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def classes(self) -> list[Any]:
        return self.targets.classes

    @property
    def pool(self) -> "Examples":
        """The unlabelled texts. None is like a row that may be scored, so all folds share them."""
        return self.unlabelled or Examples.without_labels(Texts([]))

    @property
    def distinct_texts(self) -> int:
        return int(np.count_nonzero(np.bincount(self.copies)))

    def checksum(self) -> str:
        """SHA-256 of the texts, as models read them, with their labels, in whatever order."""
        digest = hashlib.sha256()
        for rows in filter(None, (self, self.taught)):
            hashes, (places, numbers) = text_hashes(rows.texts.codes), rows.targets.pairs()
            names = (hashlib.sha256(ascii(str(each)).encode()).digest() for each in rows.classes)
            factors = np.frombuffer(b"".join(name[:8] for name in names), "<u8") | np.uint64(1)
            entries = np.append(hashes, hashes[places] * factors[numbers])
            digest.update(np.sort(entries).astype("<u8").tobytes())
        return digest.hexdigest()

    @cached_property
    def split_groups(self) -> np.ndarray:
        """Rows with one number (copies, near copies, one group) stay on one side of a split."""
        return split_groups(self.texts.codes, self.copies, self.groups, self.targets.strata())

    def take(self, rows: np.ndarray) -> "Examples":
        subset = Examples(
            self.texts.take(rows),
            self.targets[rows],
            self.copies[rows],
            None if self.groups is None else self.groups[rows],
            self.positions[rows],
            self.weights[rows],
            self.score_weights[rows],
            self.class_texts,
            self.unlabelled,
            self.policy,
            self.taught,
            self.is_machine_labelled,
            None if self.stands_for is None else self.stands_for[rows],
        )
        if "split_groups" in vars(self):
            subset.split_groups = self.split_groups[rows]
        return subset


def _with_known_groups(data: Dataset) -> Dataset:
    """A picked row that lacks its group takes that of the unlabelled row that it came from."""
    if not (data.groups and data.unlabelled_groups and None in data.groups):
        return data
    known = dict(zip(data.unlabelled, data.unlabelled_groups, strict=True))
    pairs = zip(data.texts, data.groups, strict=True)
    return replace(data, groups=[known.get(text) if own is None else own for text, own in pairs])


def _classes_beyond(machine: Dataset, classes: list[Any]) -> list[Any]:
    known, theirs = set(map(str, classes)), Targets.of(machine.labels or []).classes
    beyond = [label for label in theirs if str(label) not in known]
    if len(beyond) == len(theirs) and len(known) > 1:
        raise teacher_notes.OTHER_CLASSES(theirs=abridged(theirs), ours=abridged(classes))
    return beyond


def _taught_by(data: Dataset, scored: Sequence[Dataset], people: Targets) -> Examples | None:
    """The machine's rows in people's classes, less any that is like a row that may be scored."""
    assert data.machine and data.machine.labels
    spelt, labels = {str(label): label for label in people.classes}, list[Any]()
    for label in data.machine.labels:
        own = [
            spelt[str(c)]
            for c in (label if isinstance(label, list) else [label])
            if str(c) in spelt
        ]
        labels.append(own if people.multilabel else own[0] if len(own) == 1 else None)
    machine = copy(data.machine)
    machine.labels = labels
    machine = machine.take([at for at, own in enumerate(labels) if own is not None])
    texts = Texts(data.policy.visible(machine.texts))
    rows = _unlike_scored(texts, _outside_groups(machine.groups, len(texts), scored), scored)
    if not len(rows):
        return None
    taught = replace(
        machine.take(rows.tolist()),
        sampling_weights=None,
        unlabelled=data.unlabelled,
        unlabelled_groups=data.unlabelled_groups,
        codebook=data.codebook,
        policy=data.policy,
    )
    both = Dataset([text for each in scored for text in each.texts], None)
    if any(each.groups for each in scored):
        both.groups = [group for each in scored for group in each.groups or [None] * len(each)]
    return Examples.of(taught, both, people.classes)


def _outside_groups(
    groups: Sequence[Any] | None, count: int, scored: Sequence[Dataset]
) -> np.ndarray:
    if groups is None:
        return np.arange(count)
    taken = {str(group) for each in scored for group in each.groups or ()} - set(MISSING)
    return np.flatnonzero([str(group) not in taken for group in groups])


def _unlike_scored(texts: Texts, rows: np.ndarray, scored: Sequence[Dataset]) -> np.ndarray:
    seen = [text for each in scored for text in scored[0].policy.visible(each.texts)]
    return rows[unlike(texts.take(rows), seen)] if len(rows) else rows


def _pool_of(data: Dataset, scored: Sequence[Dataset]) -> Examples:
    if not data.unlabelled:
        return Examples.without_labels(Texts([]))
    texts, groups = Texts(data.policy.visible(data.unlabelled)), data.unlabelled_groups
    rows = _outside_groups(groups, len(texts), scored)
    rows = _unlike_scored(texts, rows[sample_of(texts.take(rows))], scored)
    numbers = _number_groups(groups, rows, np.arange(len(rows))) if groups and len(rows) else None
    return Examples.without_labels(Texts(texts.take(rows).raw), numbers)


def _number_groups(groups: Sequence[Any], rows: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """A number for the group of each of `rows`. One with a blank group goes with its copies."""
    names = [str(groups[row]) for row in rows.tolist()]
    distinct = sorted(set(names))
    blank = np.isin(names, MISSING)
    return np.where(blank, len(distinct) + copies, number_values(names, distinct))


def _class_texts(codebook: ClassTree, classes: Sequence[Any], chinese: bool) -> Texts:
    """Each class in words, to be read like a text of that class."""
    described = {str(label): text for label, text in codebook.descriptions.items()}
    return Texts([_words(str(each), described.get(str(each), ""), chinese) for each in classes])


def _words(name: str, description: str, chinese: bool) -> str:
    name = "".join(each if each.isalpha() or Scripts.FOLDED.is_mark(each) else " " for each in name)
    # A code such as `sports` would match only stray letters in Chinese texts.
    is_code = description and Texts([name]).mostly_chinese() != chinese
    return description if is_code else f"{name} {description}".strip()
