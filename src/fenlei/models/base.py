"""The protocol that every model follows."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from inspect import get_annotations
from typing import Any, ClassVar, Self

import numpy as np

from fenlei.data.examples import Examples
from fenlei.models.settings import Settings
from fenlei.runtime.checks import State
from fenlei.text.texts import Texts


@dataclass(frozen=True)
class Description:
    """What a fitted model is made of, for reports. `curves` has each measure by epoch."""

    layers: list[str]
    features: int
    parameters: int
    curves: dict[str, list[float]] = field(default_factory=dict)


@dataclass(frozen=True)
class HeldOut:
    """Scores for some of the training rows, from a model that was not fitted on them."""

    rows: np.ndarray
    scores: np.ndarray


class Model(ABC):
    """A model fits, scores, and turns itself into arrays and back; nothing else is its job."""

    name: ClassVar[str]
    settings: Settings
    """A subclass declares its own type here, which becomes its `settings_type`."""
    settings_type: ClassVar[type[Settings]] = Settings
    holds_rows: ClassVar[bool] = False
    """Its file keeps the features of each training row."""

    held_out: HeldOut | None = None
    """A network's `fit` leaves its validation scores here."""

    def __init_subclass__(cls) -> None:
        cls.settings_type = get_annotations(cls).get("settings", cls.settings_type)

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings or self.settings_type()

    def prepare(self, data: Examples) -> None:  # noqa: B027 (optional)
        """Do the work that candidates share (`Texts.shared`, `Examples.cache`) before they run."""

    def read_ahead(self, texts: Texts) -> None:  # noqa: B027 (optional)
        """After `prepare`, do the same for texts that many folds will score."""

    def kin(self) -> Hashable:
        """Fitted models with equal kin can be folded into one, by `folded`."""
        return id(self)

    @classmethod
    def folded(cls, shares: Sequence[tuple[Any, float]]) -> tuple["Model", float]:
        """One model, and its share, that scores as the weighted sum of these."""
        return shares[0]

    @abstractmethod
    def fit(self, data: Examples, seed: int) -> None:
        """Learn from `data`, which may be tiny and may lack rows of some classes.

        Each row counts as much as its weight.
        """

    @abstractmethod
    def scores(self, texts: Texts) -> np.ndarray:
        """Finite float32 logits, a row for each text and a column for each class.

        A text's scores depend on no other text, and several threads may ask at once.
        """

    @abstractmethod
    def describe(self) -> Description: ...

    @abstractmethod
    def state(self) -> State:
        """All that `scores` needs."""

    @classmethod
    @abstractmethod
    def restore(cls, state: State, classes: int) -> Self:
        """The model that `state` came from, with every shape and index checked."""
