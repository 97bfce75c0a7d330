"""Sharing one budget between the saved model's search and those of the fits that score it."""

from dataclasses import dataclass, field

from fenlei.runtime.clock import Deadline
from fenlei.search.config import FitConfig

_MORE_ROWS = 1.2  # The saved model's, against a scoring fit's.
# A much longer search than the saved model's would be the score of a better model.
_MOST_TIMES_THE_SAVED = 2


@dataclass
class Budget:
    """Each fit gets an equal share of the time that is left, so one that runs over costs the rest
    a little. `efforts` has how far each search got, the saved model's first."""

    deadline: Deadline | None
    fits: int
    efforts: list[dict[str, int]] = field(default_factory=list)

    def turn(self, config: FitConfig) -> tuple[FitConfig, Deadline | None]:
        """The config and the time for the next fit, which must then be `record`ed."""
        done = len(self.efforts)
        weight = 1 if done else _MORE_ROWS
        own = self.deadline and self.deadline.part(weight / (weight + self.fits - done - 1))
        if not (done and config.searches):
            return config, own
        saved, most = self.efforts[0], config.candidates_in_fit(done)
        if own:
            allowed = _MOST_TIMES_THE_SAVED * saved["candidates"]
            most = min(most or allowed, allowed)
        return config.repeating(saved | {"candidates": most or saved["candidates"]}), own

    def record(self, effort: dict[str, int]) -> None:
        self.efforts.append({"candidates": 1} | effort)

    def as_settings(self) -> dict[str, int | tuple[int, ...]]:
        """What repeats every search with no look at the clock."""
        counts = tuple(each["candidates"] for each in self.efforts)
        return {**self.efforts[0], "candidates": counts if len(set(counts)) > 1 else counts[0]}
