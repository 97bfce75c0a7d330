"""Where a model went wrong: the classes that it confuses, and its surest errors."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from fenlei.classifier import Classifier
from fenlei.evaluation.scores import Evaluation
from fenlei.inference.explanations import explanations
from fenlei.inference.phrases import Phrase
from fenlei.models.blend import is_slow
from fenlei.text.identifiers import masked

_MOST_MISTAKES = 20
_MOST_EXPLAINED_BY_A_NETWORK = 5
_MOST_PAIRS = 10
_QUOTED_CHARACTERS = 300


@dataclass(frozen=True)
class Pair:
    truth: Any
    predicted: Any
    rows: int


@dataclass(frozen=True)
class Mistake:
    """`pieces` are the quoted text's stretches, and whether each pushed towards `predicted`."""

    row: int | str
    truth: list[Any]
    predicted: Any
    confidence: float
    pieces: list[tuple[str, bool]]


def each_row_once(evaluation: Evaluation) -> Evaluation:
    """Repeated splits score a row several times; this keeps the first."""
    firsts = np.unique(evaluation.outcomes.positions, return_index=True)[1]
    return (
        evaluation if len(firsts) == len(evaluation.outcomes.positions) else evaluation.only(firsts)
    )


def confusion(evaluation: Evaluation) -> csr_array:
    """Rows by true and predicted class; for multi-label, by label missed and label added."""
    truth, predicted = evaluation.outcomes.truth, evaluation.outcomes.predicted
    actual, given = truth.matrix(), predicted.matrix()
    right = actual * given if truth.multilabel else 0
    return ((actual - right).T @ (given - right)).tocsr().astype(np.int64)


def confused_pairs(evaluation: Evaluation) -> list[Pair]:
    cells, classes = confusion(evaluation).tocoo(), evaluation.classes
    wrong = np.flatnonzero(cells.row != cells.col)
    most = wrong[np.argsort(-cells.data[wrong], kind="stable")[:_MOST_PAIRS]]
    return [Pair(classes[cells.row[i]], classes[cells.col[i]], int(cells.data[i])) for i in most]


def mistaken(evaluation: Evaluation) -> np.ndarray:
    """The outcomes whose most probable class is wrong, the surest first."""
    outcomes = evaluation.outcomes
    wrong = np.flatnonzero(~outcomes.best_correct)
    return wrong[np.lexsort([outcomes.positions[wrong], -outcomes.confidence[wrong]])]


def worst_mistakes(
    evaluation: Evaluation, quote: bool, classifier: Classifier | None
) -> list[Mistake]:
    """The first few, with copies only once."""
    outcomes, data, classes = evaluation.outcomes, evaluation.data, evaluation.classes
    wrong = mistaken(evaluation)
    worst = wrong[np.sort(np.unique(outcomes.groups[wrong], return_index=True)[1])][:_MOST_MISTAKES]
    slow = classifier is not None and is_slow(classifier.predictor.model)
    mistakes = []
    for rank, at in enumerate(worst.tolist()):
        position = outcomes.positions[at]
        truth = outcomes.truth[at : at + 1]
        predicted = classes[outcomes.best[at]]
        labels = [classes[c] for c in truth.pairs()[1]]
        explainer = None if slow and rank >= _MOST_EXPLAINED_BY_A_NETWORK else classifier
        pieces = _pieces(masked(data.texts[position]), predicted, explainer) if quote else []
        confidence = float(outcomes.confidence[at])
        mistakes.append(Mistake(data.rows[position], labels, predicted, confidence, pieces))
    return mistakes


def _pieces(text: str, predicted: Any, classifier: Classifier | None) -> list[tuple[str, bool]]:
    phrases = _towards(predicted, text, classifier) if classifier else []
    # A long text is quoted around its strongest phrase.
    first = phrases[0]["start"] - _QUOTED_CHARACTERS // 2 if phrases else 0
    first = max(0, min(first, len(text) - _QUOTED_CHARACTERS))
    last = first + _QUOTED_CHARACTERS
    pieces, done = [("… " if first else "", False)], first
    for start, end in sorted((each["start"], each["end"]) for each in phrases):
        if done <= start and end <= last:
            pieces += [(text[done:start], False), (text[start:end], True)]
            done = end
    return [*pieces, (text[done:last] + (" …" if last < len(text) else ""), False)]


def _towards(predicted: Any, text: str, classifier: Classifier) -> list[Phrase]:
    """The final model has often learnt this very row, so its own answer may not be `predicted`."""
    predictor = classifier.predictor
    return explanations(predictor, [text], predictor.classes.index(predicted))[0]
