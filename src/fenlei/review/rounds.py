"""Which sheets are one round: the same rows, labelled by several people."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import polars as pl

from fenlei.data.annotations import Source
from fenlei.review.own_columns import ReviewSheet

# Two copies of a month's sheet are as likely a draft and its revision, of which the later wins.
_FEWEST_COPIES, _FEWEST_COPIES_OF_PICKS = 3, 2


class Round(NamedTuple):
    """`names` has each row's round. A sheet of disputes `settles` its rows' rounds."""

    names: pl.Series
    settles: bool = False

    def marking(self, annotations: pl.DataFrame, by: str) -> pl.DataFrame:
        is_persons = pl.col("source") == Source.PERSON
        return annotations.with_columns(
            round=pl.when(is_persons).then(self.names.gather(annotations["row"])),
            settles=self.settles,
            by=pl.when(is_persons).then(pl.lit(by)).otherwise("by"),
        )


def round_name(cells: Iterable[str]) -> str:
    """It starts with a letter, so that no spreadsheet takes it for a number."""
    return "R" + hashlib.sha256("\0".join(sorted(cells)).encode(errors="replace")).hexdigest()[:8]


def rounds_of(sheets: Sequence[tuple[ReviewSheet, pl.Series]]) -> list[Round | None]:
    """For sheets with their texts. One names its round, or else is one of a sheet's copies."""
    sizes = Counter(len(texts) for sheet, texts in sheets if sheet.is_ours)
    contents = [
        _content(sheet, texts) if sheet.is_ours and sizes[len(texts)] > 1 else None
        for sheet, texts in sheets
    ]
    rounds: list[Round | None] = []
    for (sheet, texts), content in zip(sheets, contents, strict=True):
        fewest = _FEWEST_COPIES_OF_PICKS if sheet.is_picked else _FEWEST_COPIES
        if sheet.round is not None and sheet.round.count():
            rounds.append(Round(sheet.round, sheet.is_audit))
        elif content and contents.count(content) >= fewest:
            rounds.append(Round(pl.repeat(content, len(texts), eager=True)))
        else:
            rounds.append(None)
    return rounds


def _content(sheet: ReviewSheet, texts: pl.Series) -> str:
    """What was handed out, in whatever order it came back."""
    answers = [None] * len(texts) if sheet.predicted is None else sheet.predicted
    return round_name(f"{text}\0{answer}" for text, answer in zip(texts, answers, strict=True))
