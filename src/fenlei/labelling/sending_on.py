"""Passing a model's least sure rows on to a language model, and taking its answers in."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from fenlei.data.targets import Targets
from fenlei.inference.answers import UNSURE, Answers
from fenlei.inference.predictor import Predictor
from fenlei.labelling.llm_client import LanguageModel
from fenlei.labelling.prompt import Prompt
from fenlei.labelling.teacher import Teacher
from fenlei.messages import FenleiError, llm_messages
from fenlei.runtime.progress import task


@dataclass
class Quota:
    """Which rows go: `left` more, of those less sure than `bar` and of `ties` that are as sure.
    With no bar, the flagged ones go. `rows` is how many there are in all."""

    rows: int
    left: int
    bar: float | None = None
    ties: int = 0

    @classmethod
    def of(cls, predictor: Predictor, batches: Iterable[Answers], share: float | None) -> "Quota":
        """From a first pass over all the rows, so that their order does not matter."""
        rows, flagged, kept = 0, 0, [np.empty(0, np.float32)]
        for answers in batches:
            certainty = _certainty(predictor, answers)
            rows += int((~answers.empty).sum())
            flagged += int((answers.review & (certainty < np.inf)).sum())
            if share is not None:
                kept.append(certainty[certainty < np.inf])
        if share is None:
            return cls(rows, flagged)
        every = np.concatenate(kept)
        if not (count := min(int(share * rows + 1e-9), len(every))):
            return cls(rows, 0)
        every.partition(count - 1)
        bar = every[count - 1]
        return cls(rows, count, float(bar), count - int((every < bar).sum()))

    def take(self, predictor: Predictor, answers: Answers) -> np.ndarray:
        """The rows of the next batch that go."""
        certainty = _certainty(predictor, answers)
        if self.bar is None:
            goes = answers.review & (certainty < np.inf)
        else:
            goes, tied = certainty < self.bar, np.flatnonzero(certainty == self.bar)[: self.ties]
            goes[tied], self.ties = True, self.ties - len(tied)
        rows = np.flatnonzero(goes)[: self.left]
        self.left -= len(rows)
        return rows


def _certainty(predictor: Predictor, answers: Answers) -> np.ndarray:
    certainty = predictor.decisions.open_certainty(answers.certainty, answers.rules)
    return np.where(answers.empty, np.inf, certainty).astype(np.float32)


@dataclass
class Sender:
    """It sends the least sure `share` of the rows, or with None the flagged ones. It counts the
    rows that the language model `answered`, and those that it `missed` after a `fault`."""

    teacher: Teacher
    share: float | None = None
    announce: Callable[[str], None] | None = None
    answered: int = 0
    missed: int = 0
    fault: str = ""

    @classmethod
    def of(
        cls,
        predictor: Predictor,
        llm: LanguageModel,
        folder: str | os.PathLike[str],
        share: float | None = None,
        announce: Callable[[str], None] | None = None,
    ) -> "Sender":
        """The answers are kept in `folder`. `announce` is told what will be sent where."""
        if share is not None and not (isinstance(share, Real) and 0 <= share <= 1):
            raise llm_messages.BAD_SHARE(share=share)
        prompt = Prompt(predictor.classes, predictor.policy.tree, predictor.multilabel)
        return cls(Teacher(llm, prompt, folder), share, announce)

    @property
    def is_complete(self) -> bool:
        return not (self.fault or self.teacher.usage.failed)

    def quota(self, predictor: Predictor, batches: Iterable[Answers]) -> Quota:
        with task(llm_messages.FINDING_UNSURE()):
            quota = Quota.of(predictor, batches, self.share)
        if self.announce and not self.fault:
            self.announce(self.teacher.llm.announcement(quota.left))
            if self.share is None and quota.left == quota.rows > 0:
                self.announce(llm_messages.EVERY_ROW_FLAGGED())
        return quota

    def notes(self) -> list[str]:
        usage = self.teacher.usage
        missed, fault = (self.missed, self.fault) if self.fault else (usage.failed, usage.failure)
        failed = [llm_messages.SERVER_FAILED(rows=missed, cause=fault)] if fault else []
        return [*failed, *replace(usage, failed=0).notes()]

    def to_dict(self) -> dict[str, Any]:
        own = {"model": self.teacher.llm.name, "answered": self.answered, "missed": self.missed}
        return own | self.teacher.usage.to_dict()

    def revise(
        self, predictor: Predictor, texts: Sequence[str], answers: Answers, rows: np.ndarray
    ) -> tuple[Answers, np.ndarray]:
        """The answers with the language model's for `rows`, and whether each row has its."""
        labels = self._labels(predictor.visible([texts[at] for at in rows.tolist()]))
        rows = rows[np.array([label is not None for label in labels], bool)]
        is_its = np.zeros(len(texts), bool)
        is_its[rows], self.answered = True, self.answered + len(rows)
        if len(rows):
            given = Targets.of([each for each in labels if each is not None], predictor.classes)
            answers = _with_given(predictor, answers, rows, given)
        return answers, is_its

    def _labels(self, texts: Sequence[str]) -> list[Any]:
        teacher, title = self.teacher, llm_messages.ASKING(model=self.teacher.llm.name)
        if texts and not self.fault:
            try:
                with task(title, len(texts)) as advance, closing(teacher):
                    return teacher.ask(texts, lambda at, label: advance(1))
            except FenleiError as error:
                self.fault = error.message
        self.missed += sum(not teacher.has_answer(text) for text in texts)
        return list(map(teacher.kept, texts))


def _with_given(predictor: Predictor, own: Answers, rows: np.ndarray, given: Targets) -> Answers:
    """Their confidence is the model's own in the classes given: the language model states none."""

    def changed(old: np.ndarray, new: Any) -> np.ndarray:
        old = old.copy()
        old[rows] = new
        return old

    probabilities = own.probabilities[rows]
    members = given.members()
    confidence = probabilities.min(axis=1, where=members, initial=1) * members.any(axis=1)
    parents = np.empty((len(rows), own.parents.shape[1]))
    for at, level in enumerate(predictor.decisions.levels):
        under = level.targets(given).members()
        joined = level.joined(probabilities, np.maximum if given.multilabel else np.add)
        parents[:, at] = joined.min(axis=1, where=under, initial=1) * under.any(axis=1)
    return replace(
        own,
        chosen=replace(own.chosen, values=changed(own.chosen.values, given.values)),
        confidence=changed(own.confidence, confidence),
        parents=changed(own.parents, parents),
        review=changed(own.review, True),
        parents_review=changed(own.parents_review, True),
        reasons=changed(own.reasons, np.where(own.reasons[rows], own.reasons[rows], UNSURE)),
    )
