"""How a new model did against an old one."""

import os
from dataclasses import asdict, dataclass
from typing import Any

import polars as pl

from fenlei.io.write.output import write_table
from fenlei.messages import abridged, policy_notes
from fenlei.messages.measures import measure_names

_VERDICTS = {"better": policy_notes.BETTER, "worse": policy_notes.WORSE, "tied": policy_notes.TIED}


@dataclass(frozen=True)
class WorseClass:
    label: Any
    rows: int
    old_recall: float
    new_recall: float
    lost: bool
    """Whether the fall is large, and beyond chance even among so many classes."""


@dataclass(frozen=True, eq=False)
class Against:
    """`difference` is new minus old accuracy. `changed` has the rows whose answer changed.
    `basis` says which rows were compared."""

    basis: str
    rows: int
    old: float
    new: float
    interval: tuple[float, float]
    worse_classes: list[WorseClass]
    changed: pl.DataFrame

    @property
    def difference(self) -> float:
        return self.new - self.old

    @property
    def verdict(self) -> str:
        return "better" if self.interval[0] > 0 else "worse" if self.interval[1] < 0 else "tied"

    @property
    def lost_classes(self) -> list[Any]:
        return [each.label for each in self.worse_classes if each.lost]

    @property
    def passes(self) -> bool:
        return self.verdict != "worse" and not self.lost_classes

    def sentences(self) -> list[str]:
        (low, high), measure = self.interval, measure_names(["accuracy"])["accuracy"]
        counts = {"basis": self.basis, "changed": len(self.changed)}
        lost = policy_notes.LOST_CLASSES(classes=abridged(self.lost_classes))
        return [
            *([lost] if self.lost_classes else []),
            _VERDICTS[self.verdict](measure=measure, new=self.new, old=self.old),
            policy_notes.DIFFERENCE(difference=self.difference, low=low, high=high, **counts),
        ]

    def save(self, path: str | os.PathLike[str], language: str = "en") -> None:
        """Write the sheet of changed rows."""
        write_table(self.changed, path, language=language)

    def to_dict(self) -> dict[str, Any]:
        own = ("difference", "interval", "verdict", "old", "new", "rows", "passes")
        return {name: getattr(self, name) for name in own} | {
            "changed": len(self.changed),
            "worse_classes": list(map(asdict, self.worse_classes)),
        }
