"""Picking the rows to label next, with what a model of the labels so far suggests for them."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import compress, count
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fenlei.classifier import Classifier
from fenlei.data.class_tree import classes_in
from fenlei.data.dataset import Dataset
from fenlei.data.examples import Examples
from fenlei.data.values import MISSING, as_list, as_texts
from fenlei.inference.predictor import Predictor
from fenlei.io.headers import beside_ours
from fenlei.io.sources import packed_ending
from fenlei.io.write.output import write_table
from fenlei.labelling.active_learning import Batch, pick_batch
from fenlei.messages import few_labels, usage_errors
from fenlei.messages.message import NothingToLearn
from fenlei.reading.instructions import Instructions
from fenlei.reading.read import as_unlabelled
from fenlei.review.rounds import round_name
from fenlei.search.config import FitConfig
from fenlei.text.texts import Texts

_FEWEST_LABELS_FOR_DOUBT = 30
_ENOUGH_TO_SCORE = 200
_SHARED, _MOST_PEOPLE = 0.3, 50


@dataclass(frozen=True)
class Picked:
    """`positions` are among the data's unlabelled texts. Those drawn at `random` give the score,
    so they have no suggestion that could sway their label."""

    positions: list[int]
    rows: list[int | str]
    texts: list[str]
    suggested: list[Any]
    random: list[bool]
    classes: list[Any]
    multilabel: bool
    suggester: Predictor | None = None
    groups: list[Any] | None = None
    kept: Mapping[str, Mapping[Any, Any]] = field(default_factory=dict)
    """The user's own columns to carry along, each by row."""
    round: str | None = None

    def __len__(self) -> int:
        return len(self.positions)

    def columns(self) -> dict[str, list[Any]]:
        own: dict[str, list[Any]] = {"row": self.rows, "text": self.texts}
        own |= {"group": self.groups} if self.groups else {}
        own |= {"suggested": self.suggested, "corrected": [None] * len(self)}
        own |= {"spot_check": self.random}
        return own | ({"round": [self.round] * len(self)} if self.round else {})

    def among(self, people: int) -> list["Picked"]:
        """A sheet for each person. The shared rows are random ones first, since those give the
        score. None of them has a suggestion, which would make people seem to agree."""
        if people == 1:
            return [self]
        each = next(rows for rows in count(1) if rows_in_round(rows, people) >= len(self))
        order = sorted(range(len(self)), key=lambda at: not self.random[at])
        shared, rest = np.split(np.array(order), [max(1, round(_SHARED * each))])
        suggested = [None if at in shared else own for at, own in enumerate(self.suggested)]
        whole = replace(self, suggested=suggested, round=round_name(self.texts))
        return [whole._take(sorted([*shared, *rest[at::people]])) for at in range(people)]

    def _take(self, places: list[int]) -> "Picked":
        names = ("positions", "rows", "texts", "suggested", "random", "groups")
        columns: dict[str, Any] = {name: getattr(self, name) for name in names}
        taken: Any = {name: own and [own[at] for at in places] for name, own in columns.items()}
        return replace(self, **taken)

    def save(self, path: str | os.PathLike[str], language: str = "en") -> None:
        """Write the sheet whose `corrected` column `train` learns from."""
        frame = pl.DataFrame(self.columns(), strict=False)
        frame = frame.with_columns(pl.selectors.by_dtype(pl.Null).cast(pl.String))
        for at, (name, cells) in enumerate(self.kept.items(), 1):
            own = pl.Series(beside_ours(name), map(cells.get, self.rows), pl.String)
            frame.insert_column(at, own)
        choices = None if self.multilabel else sorted(map(str, self.classes))
        write_table(frame, path, choices or None, language=language)


def pick(texts: Any, labels: Any = None, rows: int = 50, *, seed: int = 0) -> list[int]:
    """The positions of the texts most worth labelling. A missing label is None."""
    texts = as_texts(texts)
    labels = [None] * len(texts) if labels is None else as_list(labels, "labels")
    if len(labels) != len(texts):
        raise usage_errors.UNEQUAL_LENGTHS(texts=len(texts), count=len(labels), name="labels")
    known = [
        bool(each) if isinstance(each, str) else str(each) not in (*MISSING, "[]")
        for each in labels
    ]
    missing = [position for position, has_label in enumerate(known) if not has_label]
    data = Dataset(
        list(compress(texts, known)),
        list(compress(labels, known)),
        unlabelled=[texts[position] for position in missing],
    )
    return [missing[at] for at in _batch(data, rows, seed).positions.tolist()]


def rows_in_round(rows: int, people: int) -> int:
    """How many different rows give each of the people a sheet of this many."""
    if not (isinstance(people, Integral) and 1 <= people <= _MOST_PEOPLE):
        raise few_labels.BAD_PEOPLE(people=people, most=_MOST_PEOPLE)
    return rows + (people - 1) * (rows - max(1, round(_SHARED * rows))) if rows > 0 else rows


def sheet_paths(path: Path, people: int) -> list[Path]:
    """round.xlsx for one person, and round-1.xlsx onwards for several."""
    ending = "".join(path.suffixes[-2 if packed_ending(path) else -1 :])
    names = (f"{path.name.removesuffix(ending)}-{at + 1}{ending}" for at in range(people))
    return list(map(path.with_name, names)) if people > 1 else [path]


def pick_rows(
    data: Dataset,
    rows: int = 50,
    codebook: Any = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> Picked:
    """Pick among a dataset's unlabelled rows, or among all if it has no labels."""
    config = FitConfig.of(settings=settings, seed=seed)
    data = Instructions.read(codebook).applied(as_unlabelled(data))
    examples = Examples.of(data) if len(data) or data.codebook else None
    batch = _batch(data, rows, seed)
    model = _model(config, examples) if examples is not None and not batch.random.all() else None
    positions, random = batch.positions.tolist(), batch.random.tolist()
    texts = [data.unlabelled[at] for at in positions]
    answers = model.answer(texts).labels() if model and texts else [None] * len(texts)
    suggested = [None if drawn else label for label, drawn in zip(answers, random, strict=True)]
    theirs = classes_in(data.machine.labels) if data.machine else []
    classes = theirs if examples is None else examples.classes
    shown = [data.unlabelled_rows[at] if data.unlabelled_rows else at + 1 for at in positions]
    groups = data.unlabelled_groups and [data.unlabelled_groups[at] for at in positions]
    return Picked(
        positions,
        shown,
        texts,
        suggested,
        random,
        classes,
        data.to_learn_from().multilabel,
        model,
        groups,
    )


def _batch(data: Dataset, rows: int, seed: int) -> Batch:
    if not (isinstance(rows, Integral) and rows >= 1):
        raise few_labels.BAD_ROWS_TO_PICK(rows=rows)
    config, judge = FitConfig.of("linear", {"calibrate": False}, seed=seed), None
    # Of the labels alone: the rows that a self-trained model doubts teach less.
    if len(data) >= _FEWEST_LABELS_FOR_DOUBT:
        judge = _model(config, Examples.of(replace(data, unlabelled=[], machine=None)))
    # Where a machine's labels teach, people's are worth most as the sample that gives a score.
    missing = _ENOUGH_TO_SCORE - np.count_nonzero(data.sampling_weights or [1] * len(data))
    missing = int(missing) if data.machine else 0
    return pick_batch(Texts(data.unlabelled), Texts(data.texts), int(rows), seed, judge, missing)


def _model(config: FitConfig, examples: Examples) -> Predictor | None:
    """None while there is too little to learn from, which is no reason not to pick."""
    if len(examples.classes) < 2:
        return None
    try:
        return Classifier().fit_examples(config, examples).predictor
    except NothingToLearn:
        return None
