"""What a sample of a column's cells looks like."""

from dataclasses import dataclass

import polars as pl

from fenlei.io.table import as_text, is_blank

_FIGURE = r"\A[-+]?[0-9][0-9.,:/\-eE+ T%Z]*\z"
_CODE = r"\A(?:[A-Za-z_\-./#]*[0-9][A-Za-z0-9_\-./#]*|https?://[!-~]+)\z"
_DATE = r"\A[0-9]{4}[-/.年][0-9]{1,2}[-/.月][0-9]{1,2}[日 T0-9:.+Z]*\z"
FLAGS = {"1": True, "1.0": True, "true": True, "0": False, "0.0": False, "false": False}


@dataclass(frozen=True)
class Profile:
    name: str
    filled: int
    distinct: int
    # In bytes, averaged over all rows, so that an occasional remark does not rival the text.
    length: float
    filled_length: float
    is_code: bool
    is_word: bool
    is_date: bool
    is_flag: bool
    example: str

    @classmethod
    def of(cls, column: pl.Series) -> "Profile":
        texts = as_text(column)
        cells = texts.filter(~is_blank(texts)).str.strip_chars()
        size = int(cells.str.len_bytes().sum())

        def mostly(pattern: str) -> bool:
            return cells.str.contains(pattern).sum() > 0.9 * len(cells)

        return cls(
            column.name,
            filled=len(cells),
            distinct=cells.n_unique(),
            length=size / max(len(column), 1),
            filled_length=size / max(len(cells), 1),
            is_code=mostly(f"{_FIGURE}|{_CODE}|{_DATE}"),
            is_word=mostly(r"\A[A-Za-z0-9_:/\-]+\z"),
            is_date=mostly(_DATE),
            is_flag=bool(cells.str.to_lowercase().is_in(list(FLAGS)).all()),
            example=cells[0][:30] if len(cells) else "",
        )

    @property
    def repeats(self) -> bool:
        return 1 < self.distinct <= 0.7 * self.filled
