"""What a sample of a column's cells looks like."""

import re
from dataclasses import dataclass

import polars as pl

from fenlei.io.cells import as_text
from fenlei.io.columns.dates import MONTH

_FIGURE = r"[-+]?[0-9][0-9.,:/\-eE+ T%Z]*"
_CODE = r"[A-Za-z_\-./#]*[0-9][A-Za-z0-9_\-./#]*|https?://[!-~]+"
_DATE = (
    r"(?:[0-9]{4}[-/.年][0-9]{1,2}[-/.月][0-9]{1,2}|[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{4}"
    rf"|(?i:(?:\w+, )?(?:\d+[- ])?(?:{MONTH})[-., ]+(?:\d+\w*,? )?\d\d+))[日 ,T0-9:.+ZAPM]*"
)
_NUMBER = r"[-+]?[0-9][0-9.,]*"
_WORD = r"[A-Za-z0-9_:/\-]+"
_KINDS = list(map(re.compile, (f"{_FIGURE}|{_CODE}|{_DATE}", _WORD, _DATE, _NUMBER)))
_UNSEEN = "\0\u200b\ufeff \t\r\n"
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
    is_number: bool
    is_flag: bool
    example: str

    @classmethod
    def of(cls, column: pl.Series) -> "Profile":
        # In plain Python: with thousands of short columns, each call into Polars would tell.
        filled = (
            cell for cell in as_text(column).to_list() if cell and cell.strip(_UNSEEN).strip()
        )
        cells = list(map(str.strip, filled))
        size = len("".join(cells).encode())
        is_code, is_word, is_date, is_number = (
            sum(map(bool, map(kind.fullmatch, cells))) > 0.9 * len(cells) for kind in _KINDS
        )
        return cls(
            column.name,
            filled=len(cells),
            distinct=len(set(cells)),
            length=size / max(len(column), 1),
            filled_length=size / max(len(cells), 1),
            is_code=is_code,
            is_word=is_word,
            is_date=is_date,
            is_number=is_number,
            is_flag=all(cell.lower() in FLAGS for cell in cells),
            example=cells[0][:30] if cells else "",
        )

    @property
    def repeats(self) -> bool:
        return 1 < self.distinct <= 0.7 * self.filled
