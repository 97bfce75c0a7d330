"""What is in a dataset: classes, lengths, copies and skipped rows."""

from collections import Counter
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from fenlei.data.copies import are_templates, is_stock, near_copies, number_copies
from fenlei.data.dataset import Dataset
from fenlei.data.targets import Targets
from fenlei.messages import abridged, score_notes
from fenlei.text.texts import Texts

_FEWEST_TO_SCORE = 5


@dataclass(frozen=True, eq=False)
class DataSummary:
    """`conflicts` has the positions of the copies of each text that was labelled in two ways."""

    data: Dataset
    labels: dict[Any, int]
    lengths: np.ndarray
    copies: int
    near_copies: int
    stock_rows: int
    templates: bool
    conflicts: list[list[int]]
    small_classes: list[Any]

    @classmethod
    def of(cls, data: Dataset) -> "DataSummary":
        codes = Texts(data.texts).codes
        copies = number_copies(codes)
        firsts = np.unique(copies, return_index=True)[1]
        labels: list[Any] = data.labels or []
        lists = labels if data.multilabel else [[label] for label in labels]
        counts = Counter(chain.from_iterable(lists))
        pairs = {
            (text, label)
            for text, row in zip(copies.tolist(), lists, strict=False)
            for label in row
        }
        distinct = Counter(label for _, label in pairs)
        return cls(
            data,
            dict(sorted(counts.items(), key=lambda item: (-item[1], str(item[0])))),
            np.fromiter(map(len, data.texts), np.int64, len(data)),
            len(data) - len(firsts),
            len(firsts) - len(np.unique(near_copies(codes, copies))),
            int(is_stock(copies, Targets.of(labels).strata() if labels else None).sum()),
            are_templates(codes[firsts]),
            _conflicts(copies, lists) if lists else [],
            sorted((label for label, n in distinct.items() if n < _FEWEST_TO_SCORE), key=str),
        )

    @property
    def notes(self) -> list[str]:
        notes = list(self.data.notes)
        if self.copies:
            notes.append(score_notes.COPIES(rows=self.copies))
        if self.stock_rows:
            notes.append(score_notes.STOCK_TEXTS(rows=self.stock_rows))
        if self.near_copies:
            notes.append(score_notes.NEAR_COPIES(texts=self.near_copies))
        if self.templates:
            notes.append(score_notes.TEMPLATES())
        if self.conflicts:
            rows = [abridged([self.data.rows[at] for at in each], 4) for each in self.conflicts]
            notes.append(
                score_notes.CONFLICTS(texts=len(self.conflicts), rows=abridged(rows, 5, "; "))
            )
        if self.small_classes:
            names = abridged(self.small_classes)
            notes.append(score_notes.SMALL_CLASSES(classes=names, fewest=_FEWEST_TO_SCORE))
        return notes

    def to_dict(self) -> dict[str, Any]:
        data = self.data
        lengths = np.quantile(self.lengths, [0, 0.5, 1]).astype(int).tolist() if len(data) else []
        return {
            "rows": len(data),
            "labels": self.labels,
            "multilabel": data.multilabel,
            "skipped": [each._asdict() for each in data.skipped],
            "text_columns": data.text_columns,
            "label_columns": data.label_columns,
            "encodings": data.encodings,
            "lengths": dict(zip(("shortest", "median", "longest"), lengths, strict=False)),
            "copies": self.copies,
            "near_copies": self.near_copies,
            "conflicts": [[data.rows[at] for at in each] for each in self.conflicts],
            "agreement": data.agreement and data.agreement.to_dict(),
            "notes": self.notes,
        }


def _conflicts(copies: np.ndarray, labels: list[Any]) -> list[list[int]]:
    repeated: dict[int, list[int]] = {}
    for position in np.flatnonzero(np.bincount(copies)[copies] > 1).tolist():
        repeated.setdefault(copies[position], []).append(position)
    return [rows for rows in repeated.values() if len({frozenset(labels[at]) for at in rows}) > 1]
