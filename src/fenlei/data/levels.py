"""Classes that are paths, such as 消化/胃炎, and the levels above their leaves."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fenlei.data.targets import SingleLabel, Targets
from fenlei.data.values import number_values

SEPARATOR = "/"
"""What joins the levels that came from columns or a codebook."""


class Level(NamedTuple):
    """The paths down to one depth, and the number of each class's. A shorter one stays whole."""

    paths: list[str]
    of_class: np.ndarray

    def sums(self, probabilities: np.ndarray) -> np.ndarray:
        order = np.argsort(self.of_class, kind="stable")
        starts = np.searchsorted(self.of_class[order], np.arange(len(self.paths)))
        return np.add.reduceat(probabilities[:, order], starts, axis=1)

    def targets(self, leaves: Targets) -> SingleLabel:
        return SingleLabel(self.paths, np.append(self.of_class, -1)[leaves.values])


def parts(label: Any, separator: str | None) -> list[str]:
    return str(label).split(separator) if separator else [str(label)]


def path_of(names: Sequence[str], separator: str = SEPARATOR) -> str:
    """A slash inside a name becomes a full-width one, so that it starts no level."""
    return separator.join(name.replace("/", "／") if separator == "/" else name for name in names)


def parent_levels(classes: Sequence[Any], separator: str | None, depth: int = 0) -> list[Level]:
    """Every level but the last, the top first. `depth` is by default that of the longest path."""
    if not separator:
        return []
    names, levels = [parts(label, separator) for label in classes], []
    for kept in range(1, depth or max(map(len, names))):
        own = [separator.join(each[:kept]) for each in names]
        paths = list(dict.fromkeys(own))
        levels.append(Level(paths, number_values(own, paths)))
    return levels


def under(label: Any, classes: Sequence[Any], separator: str | None) -> list[int]:
    """The numbers of a class and of those below it."""
    own = parts(label, separator)
    return [at for at, each in enumerate(classes) if parts(each, separator)[: len(own)] == own]
