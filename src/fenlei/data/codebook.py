"""The classes that a user has named, and what each one means."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any


@dataclass(frozen=True)
class Codebook:
    """`descriptions` has every class, with "" for one that has only its name.

    With parents, a class is its whole path. `renames` has classes by their other names, normalised.
    """

    descriptions: Mapping[Any, str] = field(default_factory=dict)
    renames: Mapping[str, Any] = field(default_factory=dict)
    has_parents: bool = False
    source: str | PathLike[str] | None = field(default=None, compare=False)

    def __len__(self) -> int:
        return len(self.descriptions)

    @property
    def names(self) -> list[str]:
        """Present and old: all that a sheet may call its classes."""
        return [*map(str, self.descriptions), *self.renames]

    def beyond(self, classes: Sequence[Any]) -> list[Any]:
        """Its classes that are not among these. A file's "1" is the label 1."""
        known = set(map(str, classes))
        return [label for label in self.descriptions if str(label) not in known]

    def lacking(self, classes: Sequence[Any]) -> list[Any]:
        own = set(map(str, self.descriptions))
        return [label for label in classes if str(label) not in own]
