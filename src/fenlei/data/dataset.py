"""Texts and their labels, with what a user should know about how they were read."""

from dataclasses import dataclass, field
from typing import NamedTuple

from fenlei.data.options import ReadOptions


class Skipped(NamedTuple):
    row: int | str
    reason: str


@dataclass(repr=False)
class Dataset:
    """One entry in `texts`, `labels`, `rows`, `groups` and `weights` for each usable row."""

    texts: list[str]
    labels: list[str] | list[list[str]] | None
    # The number that the user sees; with several files or sheets, "file:row".
    rows: list[int | str] = field(default_factory=list)
    groups: list[str] | None = None
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    text_columns: list[str] = field(default_factory=list)
    label_columns: list[str] = field(default_factory=list)
    encodings: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    options: ReadOptions = field(default_factory=ReadOptions)
    # For a corrected prediction sheet: how many of its rows each checked row stands for.
    weights: list[float] | None = None

    def __post_init__(self) -> None:
        if not self.rows:
            self.rows = list(range(1, len(self.texts) + 1))

    @property
    def multilabel(self) -> bool:
        return self.labels is not None and len(self) > 0 and isinstance(self.labels[0], list)

    def __len__(self) -> int:
        return len(self.texts)

    def __repr__(self) -> str:
        kind = "unlabelled" if self.labels is None else "labelled"
        return f"<Dataset of {len(self):,} {kind} rows, {len(self.skipped):,} skipped>"
