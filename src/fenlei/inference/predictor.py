"""All that a model file holds, and the answers that follow from it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np

from fenlei.calibration.quantification import Quantifier, state_count
from fenlei.calibration.scaling import Calibration
from fenlei.calibration.selective import Promise, Target, check_target
from fenlei.data.policy import Policy
from fenlei.data.sketch import Sketch
from fenlei.data.targets import concatenate
from fenlei.features.out_of_distribution import (
    IN_DISTRIBUTION,
    OUT_OF_DISTRIBUTION,
    OutOfDistribution,
)
from fenlei.inference.answers import NO_LABEL, Answers, Judgement, Prediction
from fenlei.inference.decisions import Decisions
from fenlei.inference.plain import OneText, PlainJudge
from fenlei.io.headers import beside_ours
from fenlei.messages import model_errors, score_notes, usage_errors
from fenlei.messages.message import recognised
from fenlei.models.base import Model
from fenlei.models.blend import is_slow
from fenlei.models.cascade import Cascade, routed
from fenlei.models.registry import restore_model, save_model
from fenlei.runtime.checks import State, require
from fenlei.runtime.interpreter import expect_work
from fenlei.runtime.threads import parallel_map, thread_count
from fenlei.text.scripts import Scripts
from fenlei.text.texts import Texts

_CHUNK_CHARACTERS = 200_000  # Small enough to stay in cache, large enough to hide Python's share.
_CHUNK_PROBABILITIES = 400_000
_FEW_TEXTS = 16
_INTERPRETED_SECONDS = 1e-4  # For a character, where kernels run as plain Python.
_MOST_PROBABILITIES = 4_000_000

_ABOUT = (
    "class_sizes",
    "distinct_texts",
    "rows",
    "predicted_mix",
    "text_columns",
    "label_columns",
    "scores",
    "scored_by",
    "effective_rows",
    "training_checksum",
)

_ANSWERERS = ("linear", "encoder")
Part = TypeVar("Part")


@dataclass(frozen=True)
class About:
    """Facts about the training run. Prediction needs none of them."""

    class_sizes: list[int]
    distinct_texts: int
    rows: int
    predicted_mix: list[float]
    """The share of held-out rows that was given each class."""
    effective_rows: float
    """How many independent rows the held-out ones were worth."""
    text_columns: list[str] = field(default_factory=list)
    label_columns: list[str] = field(default_factory=list)
    scores: dict[str, float] = field(default_factory=dict)
    scored_by: str = ""
    training_checksum: str | None = None

    def expecting(self, predicted: np.ndarray, effective_rows: float) -> "About":
        """With the mix of these counts of predicted classes."""
        mix = (predicted / (predicted.sum() or 1)).tolist()
        return replace(self, predicted_mix=mix, effective_rows=effective_rows)

    def state(self) -> State:
        return {key: getattr(self, key) for key in _ABOUT}

    @classmethod
    def restore(cls, state: State) -> "About":
        about = cls(**{key: state[key] for key in _ABOUT if key in state})
        methods = score_notes.METHODS
        return replace(about, scored_by=recognised(about.scored_by, methods))


@dataclass(frozen=True, eq=False)
class Predictor:
    """`flags_all` says whether, with no promise, every row needs review."""

    classes: list[Any]
    model: Model
    calibration: Calibration
    calibrated: bool
    promise: Promise | None
    out_of_distribution: OutOfDistribution
    about: About
    sketch: Sketch | None
    decisions: Decisions
    quantifier: Quantifier | None = None
    masks_identifiers: bool = True
    flags_all: bool = True
    scripts: Scripts = Scripts.FOLDED
    target: Target | None = None

    @property
    def multilabel(self) -> bool:
        return self.calibration.kind.multilabel

    @property
    def policy(self) -> Policy:
        return self.decisions.policy

    @property
    def reading(self) -> dict[str, Any]:
        """What helps to read labelled data for this model, as `read` takes it."""
        columns = {
            "trained_columns": self.about.text_columns,
            "trained_labels": self.about.label_columns,
        }
        return columns | {"named_classes": self.policy.tree.names}

    @property
    def batch_rows(self) -> int:
        """How many texts to answer at once, so that many classes do not fill the memory."""
        return max(1, _MOST_PROBABILITIES // len(self.classes))

    def target_for(self, asked: float | None = None) -> Target | None:
        """What `review` aims at, if there is anything."""
        if asked is None:
            return self.target if self.promise else None
        if not self.flags_all:
            raise usage_errors.NO_TARGET_FOR_MULTILABEL()
        return Target(check_target(asked))

    def target_accuracy(self, asked: float | None = None) -> float | None:
        target = self.target_for(asked)
        return target and target.accuracy

    def promising_as(self, other: "Predictor") -> "Predictor":
        """This model, flagging the rows that another model of the same data would."""
        theirs = other.decisions
        decisions = replace(
            self.decisions, rule_accuracy=theirs.rule_accuracy, level_promises=theirs.level_promises
        )
        return replace(self, promise=other.promise, target=other.target, decisions=decisions)

    def check_usable(self) -> None:
        """Refuse a model that reads nothing. One fold's model may be so; the user's may not."""
        if not self.model.describe().features:
            raise model_errors.NO_FEATURES()

    def best(self, texts: Sequence[str]) -> np.ndarray:
        """Each text's most probable class, or -1 if it is empty."""
        parts = self.by_chunk(lambda chunk: self.best_of(self.model.scores(chunk), chunk), texts)
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def answer(
        self,
        texts: Sequence[str] | Texts,
        target_accuracy: float | None = None,
        with_probabilities: bool = True,
    ) -> Answers:
        """Unless it is `with_probabilities`, their array may have no columns."""
        target, judge = self.target_accuracy(target_accuracy), self._plain_judge
        if judge and not with_probabilities:
            least = self._usual_threshold if target_accuracy is None else self.threshold(target)
            parts = self.by_chunk(
                lambda chunk: judge.answers(self.model.scores(chunk), chunk.codes, least), texts
            )
        else:
            parts = self.by_chunk(lambda chunk: self._answer(chunk, target), texts)
        if len(parts) == 1:
            return parts[0]
        return Answers(
            *(concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0]))
        )

    def prediction(self, text: str, target_accuracy: float | None) -> Prediction | None:
        """One text's answer, if there is a quicker way to it than `answer`."""
        if self._one_text is None:
            return None
        usual = target_accuracy is None
        least = (
            self._usual_threshold
            if usual
            else self.threshold(self.target_accuracy(target_accuracy))
        )
        number, confidence, reason = self._one_text.answer(text, least)
        if number < 0:
            return None
        return {
            "predicted": self.classes[number],
            "confidence": confidence,
            "review": reason > 0,
            "reason": self.reasons[reason],
        }

    def worded(self, answers: Answers) -> list[Prediction]:
        chosen, columns = answers.chosen, {"confidence": answers.confidence.tolist()}
        if chosen.multilabel:
            columns["predicted"] = answers.labels()
        numbers = np.full(len(chosen), -1) if chosen.multilabel else chosen.values
        found: list[Any] = list(map(dict.copy, self._unflagged[numbers].tolist()))
        rows, reasons = answers.reasons.nonzero()[0], self.reasons
        flagged = (each.tolist() for each in (rows, answers.review[rows], answers.reasons[rows]))
        for row, review, why in zip(*flagged, strict=True):
            found[row]["review"], found[row]["reason"] = review, reasons[why]
        for name, cells in (columns | self.fields_for(answers) | self.answerers(answers)).items():
            for answer, cell in zip(found, cells, strict=True):
                answer[name] = cell
        return found

    def answerers(self, answers: Answers) -> dict[str, list[str]]:
        """A cascade's column that says which of its members had the last word."""
        if not isinstance(self.model, Cascade):
            return {}
        return {"answered_by": [_ANSWERERS[each] for each in answers.by_encoder.tolist()]}

    @cached_property
    def _unflagged(self) -> np.ndarray:
        """An answer for each class, and last for none. Copying one is quicker than making it."""
        rest = {"confidence": 0.0, "review": False, "reason": None}
        return np.array([{"predicted": label, **rest} for label in [*self.classes, None]])

    @cached_property
    def fields(self) -> dict[str, list[str | None]]:
        """The codebook's other columns, with a cell for each class."""
        own = self.policy.tree.fields_of(self.classes)
        return {beside_ours(name): cells for name, cells in own.items()}

    def fields_for(self, answers: Answers) -> dict[str, list[Any]]:
        """Those columns with a cell for each text, which for several classes is a list."""
        found: dict[str, list[Any]] = {}
        labels = answers.labels() if self.fields else []
        for name, cells in self.fields.items():
            cell_of = dict(zip(self.classes, cells, strict=True)).get
            found[name] = [
                [*dict.fromkeys(filter(None, map(cell_of, own)))]
                if self.multilabel
                else cell_of(own)
                for own in labels
            ]
        return found

    @cached_property
    def _plain_judge(self) -> PlainJudge | None:
        parts = self.calibration, self.decisions.profiles, self.out_of_distribution
        return PlainJudge.of(self.classes, *parts) if self._is_plain else None

    @cached_property
    def _one_text(self) -> OneText | None:
        judge, model = self._plain_judge, self.model
        suits = OneText.suits(model) and not (self.policy.ignore or self.fields)
        return OneText(cast(Any, model), judge, self.scripts) if judge and suits else None

    @cached_property
    def _is_plain(self) -> bool:
        policy = self.policy
        has_policy = policy.rules or policy.catch or policy.levels or self.decisions.thresholds
        return not (self.multilabel or has_policy or isinstance(self.model, Cascade))

    @cached_property
    def _usual_threshold(self) -> float:
        return self.threshold(self.target_accuracy())

    @cached_property
    def reasons(self) -> list[str | None]:
        return [reason and str(reason) for reason in self.decisions.reasons]

    def threshold(self, target: float | None) -> float:
        """The least certainty that needs no review."""
        if self.promise and target:
            return self.promise.threshold(target)
        return np.inf if self.flags_all else 0.0

    def flags(self, judged: Judgement, target: float | None) -> tuple[np.ndarray, np.ndarray]:
        """The reasons and review flags that rows would get at this target."""
        return self.decisions.flags(judged, self.threshold(target), target)

    def best_of(self, scores: np.ndarray, texts: Texts) -> np.ndarray:
        if self.policy.rules or self.policy.levels or self.decisions.thresholds:
            best = self.decisions.judge(self.calibration, scores, texts).best
        else:
            best = scores.argmax(axis=1)
        texts.codes.mark_empty(best)
        return best

    def _answer(self, texts: Texts, target: float | None) -> Answers:
        scores, is_sent = routed(self.model, texts)
        judged = self.decisions.judge(self.calibration, scores, texts)
        verdicts = self.out_of_distribution.verdicts(texts.codes)
        verdicts[(verdicts == OUT_OF_DISTRIBUTION) & (judged.rules >= 0)] = IN_DISTRIBUTION
        hopeless = np.where(verdicts, verdicts, (judged.certainty == 0) * NO_LABEL)
        judged.certainty[hopeless > 0] = -1
        reasons, review = self.flags(judged, target)
        reasons = np.where(hopeless, hopeless, reasons)
        parents = self.decisions.parents_review(judged, review, reasons, target)
        return Answers(
            **vars(judged),
            reasons=reasons,
            review=review,
            parents_review=parents,
            by_encoder=is_sent,
        )

    def texts(self, raw: Sequence[str]) -> Texts:
        """The texts as this model reads them."""
        return Texts(self.visible(raw), self.masks_identifiers, self.scripts)

    def visible(self, raw: Sequence[str]) -> Sequence[str]:
        return self.policy.visible(raw, self.scripts)

    def by_chunk(self, work: Callable[[Texts], Part], texts: Sequence[str] | Texts) -> list[Part]:
        if isinstance(texts, Texts):  # Its features may be worked out already.
            return [work(texts)]
        sample = texts[:: len(texts) // _FEW_TEXTS + 1]
        characters = (sum(map(len, sample)) + len(sample)) * len(texts) // (len(sample) or 1)
        expect_work(characters * (1 + len(self.classes) / 100) * _INTERPRETED_SECONDS)
        if len(texts) <= _FEW_TEXTS or self._is_slow:
            return [work(self.texts(texts))]
        chunks = max(
            characters / _CHUNK_CHARACTERS, len(texts) * len(self.classes) / _CHUNK_PROBABILITIES
        )
        if chunks > 0.5:  # So that the threads end together. No answer depends on its chunk.
            chunks = math.ceil(chunks / thread_count()) * thread_count()
        size = math.ceil(len(texts) / max(chunks, 1))
        starts = range(0, len(texts), size)
        return parallel_map(lambda start: work(self.texts(texts[start : start + size])), starts)

    @cached_property
    def _is_slow(self) -> bool:
        return is_slow(self.model)

    def state(self) -> State:
        return {
            "classes": self.classes,
            "model": save_model(self.model),
            "calibration": self.calibration.state(),
            "calibrated": self.calibrated,
            "promise": self.promise and self.promise.state(),
            "familiarity": self.out_of_distribution.state(),
            "about": self.about.state(),
            "sketch": self.sketch and self.sketch.state(),
            "decisions": self.decisions.state(),
            "confusion": self.quantifier and self.quantifier.state(),
            "masks_identifiers": self.masks_identifiers,
            "flags_all": self.flags_all,
            "scripts": self.scripts.value,
            "target": self.promise and self.target and list(self.target),
        }

    @classmethod
    def restore(cls, state: State) -> "Predictor":
        classes, about = list(state["classes"]), About.restore(state["about"])
        plain = all(isinstance(label, str | int | float) for label in classes)
        require(plain and len(set(classes)) == len(classes) > 0, "the classes are not distinct")
        require(
            len(about.class_sizes) == len(about.predicted_mix) == len(classes), "bad class sizes"
        )
        states = state_count(len(classes), bool(state["calibration"]["multilabel"]))
        return cls(
            classes,
            restore_model(state["model"], len(classes)),
            Calibration.restore(state["calibration"]),
            bool(state["calibrated"]),
            Promise.restore(state["promise"]) if state["promise"] else None,
            OutOfDistribution.restore(state["familiarity"]),
            about,
            None if state["sketch"] is None else Sketch.restore(state["sketch"]),
            Decisions.restore(state["decisions"], classes),
            Quantifier.restore(state["confusion"], states) if state["confusion"] else None,
            bool(state["masks_identifiers"]),
            bool(state["flags_all"]),
            Scripts(state["scripts"]),
            Target.restore(state["target"]) if state["promise"] else None,
        )
