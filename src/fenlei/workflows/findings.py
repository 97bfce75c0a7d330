"""All that a report is made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from fenlei.classifier import Classifier
from fenlei.data.splits import Splitting
from fenlei.data.summary import DataSummary
from fenlei.messages.notes import Note
from fenlei.scoring.evaluation import Evaluation
from fenlei.search.choice import Ranked
from fenlei.text.segment import Segmenter
from fenlei.workflows.commands import Command, setting_text, sources_of
from fenlei.workflows.profile import Profile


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


@dataclass(frozen=True, eq=False)
class Findings:
    """`kind` is train, evaluate or compare. `trials` are ranked by `measure`, and `evaluation` is
    the first one's. With no `splitting`, the scores come from separate test data."""

    kind: str
    summary: DataSummary
    evaluation: Evaluation
    trials: Sequence[Trial]
    measure: str
    notes: Sequence[Note]
    commands: Mapping[str, Command]
    splitting: Splitting | None = None
    repeats: int = 1
    varied: Mapping[str, Sequence[str]] = field(default_factory=dict)
    candidates: Sequence[Ranked] = ()
    without_copies: Evaluation | None = None
    classifier: Classifier | None = None
    segmenter: Segmenter = field(default_factory=Segmenter)

    @property
    def finished(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.error is None]

    @property
    def sources(self) -> list[str]:
        return [*self.summary.data.sources, *self.evaluation.data.sources]

    @classmethod
    def of_evaluation(
        cls,
        evaluation: Evaluation,
        classifier: Classifier | None = None,
        command: Command | None = None,
    ) -> "Findings":
        summary = DataSummary.of(evaluation.data)
        profile = Profile.of(classifier.predictor) if classifier else None
        # The notes on splitting copies say nothing about data that is only scored.
        conflicts = [note for note in summary.notes if note.kind == "conflicts"]
        command = command or Command("evaluate", ["MODEL", *sources_of(evaluation.data)])
        return cls(
            "evaluate",
            summary,
            evaluation,
            [sole_trial(evaluation, profile)],
            evaluation.headline,
            [*evaluation.notes, *conflicts],
            {"again": command},
            classifier=classifier,
            segmenter=segmenter_of(classifier.settings_ if classifier else {}),
        )


def sole_trial(evaluation: Evaluation, profile: Profile | None) -> Trial:
    name = evaluation.model
    return Trial(name, name, {}, {}, evaluation.scores, evaluation.intervals, True, profile=profile)


def segmenter_of(parsed: Mapping[str, Any]) -> Segmenter:
    """The segmenter for settings whose word lists have been read."""
    return Segmenter(tuple(parsed.get("dictionary", ())), tuple(parsed.get("stopwords", ())))
