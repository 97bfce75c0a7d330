"""The result that `train`, `evaluate` and `compare` share, and that a report is made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

from fenlei.classifier import Classifier
from fenlei.data.summary import DataSummary
from fenlei.evaluation.profile import Profile
from fenlei.evaluation.scores import Evaluation
from fenlei.messages import score_notes
from fenlei.messages.message import Topic, findings
from fenlei.text.segment import Segmenter
from fenlei.workflows.commands import Command, setting_text, sources_of


@dataclass(frozen=True, eq=False)
class Trial:
    """One model with one choice of settings. A failed trial has an `error` and no figures.

    `varied` has the short name of each value that `--vary` gave it. `tied` is true for the best
    trial and for those that it does not clearly beat. `train_seconds` is for one fit.
    """

    label: str
    model: str
    settings: dict[str, Any]
    varied: dict[str, str] = field(default_factory=dict)
    scores: dict[str, float] = field(default_factory=dict)
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)
    tied: bool = False
    train_seconds: float | None = None
    file_bytes: int | None = None
    profile: Profile | None = None
    error: str | None = None

    @property
    def texts_per_second(self) -> float | None:
        return self.profile.texts_per_second if self.profile else None

    def to_dict(self) -> dict[str, Any]:
        return {
            "label": self.label,
            "model": self.model,
            "settings": {key: setting_text(value) for key, value in self.settings.items()},
            "scores": self.scores,
            "intervals": self.intervals,
            "tied": self.tied,
            "train_seconds": self.train_seconds,
            "texts_per_second": self.texts_per_second,
            "file_bytes": self.file_bytes,
            "failed": self.error is not None,
            "error": self.error,
        }


@dataclass(frozen=True, eq=False, kw_only=True)
class Result:
    """What a workflow found. `evaluation` is that of the first of `trials`."""

    kind: ClassVar[str] = "evaluate"

    summary: DataSummary
    evaluation: Evaluation
    notes: list[str]
    commands: Mapping[str, Command]
    segmenter: Segmenter
    classifier: Classifier | None = None
    repeats: int = 1
    varied: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def __repr__(self) -> str:
        return repr(self.evaluation).replace("Evaluation", type(self).__name__, 1)

    @property
    def measure(self) -> str:
        return self.evaluation.headline

    @cached_property
    def trials(self) -> Sequence[Trial]:
        name, scores, intervals = (
            self.evaluation.model,
            self.evaluation.scores,
            self.evaluation.intervals,
        )
        return [Trial(name, name, {}, {}, scores, intervals, True, profile=self._profile())]

    @property
    def scores(self) -> dict[str, float]:
        return self.evaluation.scores

    @property
    def finished(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.error is None]

    @property
    def method(self) -> str:
        once = self.evaluation.method
        return score_notes.REPEATED(method=once, repeats=self.repeats) if self.repeats > 1 else once

    @property
    def sources(self) -> list[str]:
        return [*self.summary.data.sources, *self.evaluation.data.sources]

    @classmethod
    def of_evaluation(
        cls,
        evaluation: Evaluation,
        classifier: Classifier | None = None,
        command: Command | None = None,
    ) -> "Result":
        summary = DataSummary.of(evaluation.data)
        # The notes on splitting copies say nothing about data that is only scored.
        conflicts = findings(summary.notes, Topic.LABELS)
        command = command or Command("evaluate", ["MODEL", *sources_of(evaluation.data)])
        return cls(
            summary=summary,
            evaluation=evaluation,
            notes=evaluation.notes + conflicts,
            commands={"again": command},
            classifier=classifier,
            segmenter=segmenter_of(classifier.settings_ if classifier else {}),
        )

    def _profile(self) -> Profile | None:
        return Profile.of(self.classifier.predictor) if self.classifier else None


def segmenter_of(parsed: Mapping[str, Any]) -> Segmenter:
    """The segmenter for settings whose word lists have been read."""
    return Segmenter(tuple(parsed.get("dictionary", ())), tuple(parsed.get("stopwords", ())))
