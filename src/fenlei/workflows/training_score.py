"""The score that `train` gives its model: from splits of the rows, or from a test file."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fenlei.classifier import Classifier
from fenlei.data.dataset import Dataset
from fenlei.data.examples import Examples
from fenlei.data.splits import Split, Splitting
from fenlei.evaluation.answering import examples_for
from fenlei.evaluation.checks.latest import latest_splits, with_latest
from fenlei.evaluation.checks.overlap import known_copies, scored_texts, without_known_copies
from fenlei.evaluation.learning_curve import CurveMaker
from fenlei.evaluation.scores import Evaluation
from fenlei.evaluation.splitting import outer_splits, score_splits
from fenlei.search.config import FitConfig
from fenlei.workflows.evaluate import evaluate, evaluate_every_row


@dataclass(frozen=True)
class Scored:
    evaluation: Evaluation
    test_copies: int | None = None
    scores_without_copies: dict[str, float] | None = None


@dataclass(frozen=True, eq=False)
class Scorer:
    config: FitConfig
    data: Dataset
    examples: Examples
    splitting: Splitting
    test: Dataset | None
    deadline: float | None

    @cached_property
    def splits(self) -> list[Split]:
        return [] if self.test else outer_splits(self.examples, self.splitting, self.config.seed)

    @cached_property
    def later(self) -> list[Split]:
        return [] if self.test else latest_splits(self.data, self.examples)

    def score(self, classifier: Classifier, curve: CurveMaker | None) -> Scored:
        """Where the latest rows do worse, they also set the classifier's promise."""
        if self.test:
            return self._on_test(classifier, self.test, curve)
        # Each fit tries as many candidates as the saved model did, so that a run can be repeated.
        config, examples = self.config.repeating(classifier.effort_), self.examples
        saved = classifier.predictor
        outcomes = score_splits(config, examples, self.splits, None, saved, curve)
        majority = int(examples.targets.sizes(examples.score_weights).argmax())
        method = self.splitting.describe()
        evaluation = Evaluation(
            config.model,
            self.data,
            outcomes,
            method,
            majority,
            saved.target_for(),
            policy=examples.policy,
            is_cross_validated=bool(self.splitting.folds),
        )
        if self.later and evaluation.scores:
            latest = score_splits(config, examples, self.later, None, saved)
            evaluation, classifier.predictor_ = with_latest(
                evaluation, latest, classifier.predictor
            )
        return Scored(evaluation)

    def scores_of(self, changed: Dataset) -> dict[str, float]:
        """The same way of fitting and scoring, on other data."""
        config, rows = self.config, Examples.of(changed, self.test)
        if self.test:
            return evaluate(
                Classifier(config.model).fit_examples(config, rows, self.deadline), self.test
            ).scores
        splits = outer_splits(rows, self.splitting, config.seed)
        return score_splits(config, rows, splits, self.deadline).scores()

    def _on_test(self, classifier: Classifier, test: Dataset, curve: CurveMaker | None) -> Scored:
        evaluation, examples = evaluate_every_row(classifier, test), self.examples
        texts = scored_texts(evaluation, classifier.predictor)
        copied = known_copies(texts, examples)
        if curve:
            scored = examples_for(
                classifier.predictor, replace(test, texts=list(examples.policy.visible(test.texts)))
            )
            seen = np.isin(scored.positions, evaluation.outcomes.positions[copied])
            curve.add(classifier, examples, scored.take(np.flatnonzero(~seen)))
        without = evaluation.only(~copied).scores or None
        return Scored(without_known_copies(evaluation, copied, texts), int(copied.sum()), without)
