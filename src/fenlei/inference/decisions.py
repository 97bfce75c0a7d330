"""The one layer between a model's scores and its answers: rules, classes to catch and levels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from fenlei.calibration.profiles import Profiles
from fenlei.calibration.scaling import Calibration
from fenlei.calibration.selective import Catch, Promise, group_weights
from fenlei.data.class_tree import Level, parent_levels, parts, under
from fenlei.data.examples import Examples
from fenlei.data.policy import Policy
from fenlei.data.targets import Targets
from fenlei.inference.answers import NO_PROMISE, REASONS, UNSURE, Judgement, doubts
from fenlei.messages import policy_notes
from fenlei.runtime import checks
from fenlei.text.texts import Texts

# A rule starts with one imagined row, which it gets right less often than any threshold allows.
_IMAGINED_HIT = 0.4


@dataclass(frozen=True, eq=False)
class Decisions:
    """A policy, and the evidence on which it is carried out."""

    classes: list[Any]
    policy: Policy
    rule_accuracy: np.ndarray
    catches: Sequence[Catch]
    level_promises: Sequence[Promise] = ()
    profiles: Profiles | None = None
    thresholds: Mapping[int, float] = field(default_factory=dict)
    """By class number. They are asked for with each run, and never saved."""

    @classmethod
    def of(cls, data: Examples) -> "Decisions":
        """Before there are held-out rows. Nothing is fitted to a rule, so all rows can judge it."""
        policy, none = data.policy, np.empty(0)
        catches = [Catch.fit(recall, none, none, none, none) for _, recall in policy.catch]
        made = cls(data.classes, policy, np.ones(len(policy.rules)), catches)
        if not policy.rules:
            return made
        rules = policy.first_rules(data.texts)
        right = data.targets.includes(made.rule_classes[rules])
        weights = data.score_weights / (data.score_weights.max(initial=0) or 1)
        weights = weights * group_weights(data.split_groups)  # Copies are one piece of evidence.
        hits, matched = (
            np.bincount(rules + 1, each, len(policy.rules) + 1)[1:]
            for each in (weights * right, weights)
        )
        return replace(made, rule_accuracy=(hits + _IMAGINED_HIT) / (matched + 1))

    def with_evidence(
        self, judged: Judgement, truth: Targets, weights: np.ndarray, groups: np.ndarray
    ) -> "Decisions":
        """From the judgement of held-out rows."""
        catches, promises = [], []
        for at, (catch, own) in enumerate(zip(self.catches, self.caught, strict=True)):
            kept = truth.includes_any(own) & (weights > 0)
            evidence = judged.risks[:, at], self._certainty_to_catch(judged), weights, groups
            catches.append(Catch.fit(catch.recall, *(each[kept] for each in evidence)))
        for level, confidence in zip(self.levels, judged.parents.T, strict=True):
            right = level.targets(judged.chosen).within(level.targets(truth))
            certainty = np.where(judged.certainty < 0, -1, confidence)
            promises.append(Promise.fit(certainty, right, weights, groups))
        return replace(self, catches=catches, level_promises=promises)

    @cached_property
    def levels(self) -> list[Level]:
        return parent_levels(self.classes, self.policy.levels)

    @cached_property
    def level_names(self) -> list[Level]:
        """Each class's own name at each level, the last too."""
        paths = [parts(label, self.policy.levels) for label in self.classes]
        depths = range(len(self.levels) + 1 if self.levels else 0)
        return [Level.of([path[at] if at < len(path) else None for path in paths]) for at in depths]

    @cached_property
    def reasons(self) -> list[str | None]:
        catches = (policy_notes.MAY_BE(label=label) for label, _ in self.policy.catch)
        rules = enumerate(self.policy.rules, 1)
        return [
            *REASONS,
            *catches,
            *(policy_notes.RULE(number=n, phrase=r.contains) for n, r in rules),
        ]

    @cached_property
    def rule_classes(self) -> np.ndarray:
        """The number of each rule's class, or -1; and a last -1, which "no rule" picks."""
        labels = [*(rule.label for rule in self.policy.rules), None]
        return np.array([-1 if label is None else self.classes.index(label) for label in labels])

    @cached_property
    def caught(self) -> list[list[int]]:
        return [under(label, self.classes, self.policy.levels) for label, _ in self.policy.catch]

    def judge(self, calibration: Calibration, scores: np.ndarray, texts: Texts) -> Judgement:
        empty, count = texts.codes.lengths == 0, len(texts)
        probabilities = calibration.probabilities(scores, empty)
        risks = np.empty((count, len(self.catches)))
        for at, own in enumerate(self.caught):
            risks[:, at] = probabilities[:, own].sum(axis=1)
        rules = self.policy.first_rules(texts)
        if self.policy.rules:
            fixed = np.flatnonzero(self.rule_classes[rules] >= 0)
            probabilities[fixed] *= calibration.kind.multilabel
            probabilities[fixed, self.rule_classes[rules[fixed]]] = 1
        allowed = calibration.allowed(probabilities, self.thresholds)
        possible, parents = self._down_the_levels(allowed, calibration.kind.multilabel)
        chosen = calibration.decide(self.classes, possible, self.thresholds)
        chosen.clear(empty)
        confidence, certainty = calibration.certainty(possible, chosen)
        for at, level in enumerate(self.levels if chosen.multilabel else ()):
            likeliest = level.joined(possible, np.maximum)
            parents[:, at] = calibration.certainty(likeliest, level.targets(chosen))[1]
        if self.profiles:
            certainty = self.profiles.discounted(scores, chosen.values, certainty)
        confidence[empty] = 0
        if self.levels:
            parents[empty] = 0
        for at, own in enumerate(self.caught):
            risks[chosen.includes_any(own), at] = -1
        if self.policy.rules:
            for each in (confidence, certainty, *parents.T):
                each[fixed] *= self.rule_accuracy[rules[fixed]]
            certainty[(rules >= 0) & (self.rule_classes[rules] < 0)] = -1
        return Judgement(probabilities, chosen, confidence, certainty, rules, risks, parents)

    def _down_the_levels(
        self, probabilities: np.ndarray, several: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities under the likeliest parent at each level, and those parents' own.
        Several labels may lie under any parents."""
        parents = np.empty((len(probabilities), len(self.levels)))
        for at, level in enumerate(() if several else self.levels):
            sums = level.joined(probabilities)
            parents[:, at] = np.minimum(sums.max(axis=1), 1)
            probabilities = probabilities * (level.of_class == sums.argmax(axis=1)[:, None])
        return probabilities, parents

    def flags(
        self, judged: Judgement, threshold: float, target: float | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each row's reason, and whether it needs review."""
        confidence = judged.confidence if self.profiles else judged.certainty
        reasons = doubts(judged.certainty, confidence, float(threshold))
        review = reasons > 0
        if self.policy.rules:
            ruled = judged.rules >= 0
            review[ruled] &= judged.certainty[ruled] < (target or 0.5)
            reasons[ruled] = len(REASONS) + len(self.catches) + judged.rules[ruled]
        for at, catch in enumerate(self.catches):
            doubted = ~review & (judged.risks[:, at] >= max(catch.threshold(min(threshold, 1)), 0))
            review[doubted], reasons[doubted] = True, len(REASONS) + at
        return reasons, review

    def parents_review(
        self, judged: Judgement, review: np.ndarray, reasons: np.ndarray, target: float | None
    ) -> np.ndarray:
        """A row that is flagged only for being unsure may still be sure enough of its parents."""
        flags = review[:, None].repeat(len(self.levels), axis=1)
        for at, promise in enumerate(self.level_promises if target else ()):
            unsure = np.isin(reasons, (UNSURE, NO_PROMISE)) & (judged.certainty >= 0)
            flags[unsure, at] = judged.parents[unsure, at] < promise.threshold(target or 1)
        return flags

    def open_certainty(self, certainty: np.ndarray, rules: np.ndarray) -> np.ndarray:
        """The order in which rows go to another system. A class that a rule gave is final."""
        return np.where(self.rule_classes[rules] >= 0, np.inf, certainty)

    def _certainty_to_catch(self, judged: Judgement) -> np.ndarray:
        """A rule's rows may pass below the threshold, so none of them counts as flagged."""
        return np.where(self.rule_classes[judged.rules] >= 0, 1, judged.certainty)

    def state(self) -> checks.State:
        return {
            "policy": self.policy.state(),
            "rule_accuracy": self.rule_accuracy,
            "catches": [each.state() for each in self.catches],
            "level_promises": [each.state() for each in self.level_promises],
            "profiles": self.profiles and self.profiles.state(),
        }

    @classmethod
    def restore(cls, state: checks.State | None, classes: list[Any]) -> "Decisions":
        if state is None:
            return cls(classes, Policy(), np.empty(0), ())
        policy = Policy.restore(state["policy"])
        made = cls(
            classes,
            policy,
            checks.array(state["rule_accuracy"], np.float64, len(policy.rules)),
            list(map(Catch.restore, state["catches"])),
            list(map(Promise.restore, state["level_promises"])),
            Profiles.restore(state["profiles"], len(classes)) if state["profiles"] else None,
        )
        whole = (
            len(made.catches) == len(policy.catch) and all(made.caught) and len(made.rule_classes)
        )
        checks.require(
            whole and len(made.level_promises) <= len(made.levels),
            "the policy does not fit the classes",
        )
        return made
