"""What the caller knows that helps to tell a table from plain text, and to find its header."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import filterfalse

from fenlei.data.options import ReadOptions, listed
from fenlei.io.sources import Stream
from fenlei.io.table import is_unnamed


@dataclass(frozen=True)
class ReadHints:
    options: ReadOptions
    needs_labels: bool = False
    trained_columns: Sequence[str] = ()
    trained_labels: Sequence[str] = ()
    named_classes: Collection[str] = ()
    stream: Stream | None = None
    sheets: Mapping[str, Sequence[str]] | None = None
    """The only sheets to read, each with its text columns. A file without sheets has one, ""."""
    expected_classes: Collection[str] | None = None
    """For data that may have no labels: the classes that are known from elsewhere, if any."""

    @property
    def named_columns(self) -> list[str]:
        return listed(self.options.text) + listed(self.options.label) + listed(self.options.group)

    @property
    def wanted(self) -> list[str]:
        return list(filterfalse(is_unnamed, [*self.named_columns, *self.trained_columns]))

    @property
    def text_columns(self) -> list[str]:
        return list(filterfalse(is_unnamed, listed(self.options.text) or self.trained_columns))
