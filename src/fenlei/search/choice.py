"""What a search hands back."""

from dataclasses import dataclass, field
from typing import Any

from fenlei.models.base import HeldOut, Model


@dataclass(frozen=True)
class Ranked:
    """A candidate's selection score, which flatters the best, and its share of the final model.

    `score` is None for one that failed, and `note` says why it failed or was dropped.
    """

    label: str
    score: float | None
    share: float
    note: str = ""


@dataclass
class Choice:
    """A model fitted on all rows. `settings` gives it again with no budget."""

    model: Model
    held_out: HeldOut | None
    settings: dict[str, Any]
    ranking: list[Ranked] = field(default_factory=list)


def ranked(entries: list[Ranked]) -> list[Ranked]:
    return sorted(entries, key=lambda entry: (bool(entry.note), -(entry.score or 0), -entry.share))
