"""What a report and the app say first: how good a model is, in plain words, and what to do next."""

from dataclasses import dataclass

from fenlei.evaluation.outcomes import ClassScore
from fenlei.evaluation.scores import Evaluation
from fenlei.messages import abridged, plain_words, teacher_notes
from fenlei.messages.shell import command_line
from fenlei.workflows.results import Result

_FEWEST_ROWS, _MOST_NAMED = 5, 3
_GOOD_ENOUGH, _FAR_BEHIND, _POOR = 0.8, 0.1, 0.5
_WELL_AHEAD = 0.1  # Of the baseline. If that may still be chance, the rows are too few.
_WORTH_USING, _ENOUGH_TO_PROMISE = 0.5, 1000  # The share that needs no review; scored rows.
_CHOSEN_BY = {
    "default": plain_words.TARGET_BY_DEFAULT,
    "user": plain_words.TARGET_BY_USER,
    "earlier model": plain_words.TARGET_KEPT,
}


@dataclass(frozen=True)
class Verdict:
    """`points` has some sentences under each of a few headings."""

    headline: str
    points: list[tuple[str, list[str]]]

    @classmethod
    def of(cls, result: Result, model_file: str | None = None) -> "Verdict":
        evaluation = result.evaluation
        teacher = getattr(result, "teacher", None)
        if teacher and teacher.agreement is not None:
            steps = [teacher_notes.LABEL_SOME(), _use(model_file)]
            points = [(plain_words.HOW_GOOD(), [teacher.sentence()]), (plain_words.NEXT(), steps)]
            return cls(teacher_notes.AGREES(agreed=_of_100(teacher.agreement)), list(points))
        if not evaluation.scores:
            return cls(plain_words.NO_SCORE(), [(plain_words.NEXT(), [_use(model_file)])])
        measure, commonest = evaluation.headline, evaluation.classes[evaluation.majority]
        right, base = evaluation.scores[measure], evaluation.baseline[measure]
        low, high = map(_of_100, evaluation.intervals[measure])
        rows = len(evaluation.outcomes)
        measured = plain_words.MEASURED(
            rows=rows, low=low, high=high, label=commonest, base=_of_100(base)
        )
        has_weak, on_classes = _on_classes(evaluation.per_class, right)
        kind = plain_words.RIGHT if measure == "accuracy" else plain_words.FIRST_RIGHT
        headline, steps = kind(right=_of_100(right)), [_use(model_file)]
        curve = getattr(result, "learning_curve", None)
        is_level = curve and curve.more_labels_help == "unlikely" and rows >= _ENOUGH_TO_PROMISE
        if lost := evaluation.never_given:
            names = abridged([plain_words.QUOTED(label=each) for each in lost], _MOST_NAMED)
            headline = plain_words.NEVER_GIVEN(classes=names, right=_of_100(right))
        if not (evaluation.beats_baseline or lost) and right > base + _WELL_AHEAD:
            headline = plain_words.TOO_FEW_TO_TELL()
            steps.insert(0, plain_words.LABEL_FIRST())
        elif not evaluation.beats_baseline:
            headline = headline if lost else plain_words.NO_BETTER(label=commonest)
            steps = [plain_words.CHECK_DATA(), *steps[: bool(model_file)]]
        elif evaluation.unflagged.share < _WORTH_USING and not is_level:
            steps.insert(0, plain_words.LABEL_FIRST())
        elif curve and curve.more_labels_help == "likely":
            steps.append(plain_words.LABEL_MORE())
        elif has_weak:
            steps.append(plain_words.LABEL_WEAK())
        return cls(
            headline,
            [
                (plain_words.HOW_GOOD(), [measured, *([teacher.sentence()] if teacher else [])]),
                (plain_words.WEAK_CLASSES(), on_classes),
                (plain_words.TO_REVIEW(), _on_review(evaluation)),
                (plain_words.NEXT(), steps),
            ],
        )


def missed_target(evaluation: Evaluation) -> str | None:
    right, target = evaluation.unflagged.accuracy, evaluation.target_accuracy
    is_missed = right is not None and target is not None and right < target
    return plain_words.TARGET_MISSED(target=target) if is_missed else None


def who_chose_target(evaluation: Evaluation) -> list[str]:
    return [_CHOSEN_BY[evaluation.target.chosen_by]()] if evaluation.target else []


def _of_100(share: float) -> int:
    """Rounding never claims that all are right."""
    return min(round(100 * share), 99 + (share == 1))


def _use(model_file: str | None) -> str:
    if model_file is None:
        return plain_words.READY()
    words = ["fenlei", "predict", model_file, "new.xlsx", "-o", "labelled.xlsx"]
    return plain_words.USE_IT(command=command_line(words))


def _on_classes(classes: list[ClassScore], overall: float) -> tuple[bool, list[str]]:
    judged = sorted((each for each in classes if each.rows >= _FEWEST_ROWS), key=lambda c: c.recall)
    least = max(min(_GOOD_ENOUGH, overall - _FAR_BEHIND), _POOR)
    missed = [plain_words.FINDS(**vars(each)) for each in judged if each.recall < least]
    overused = [
        plain_words.WRONG_SHARE(label=each.label, wrong=1 - each.precision)
        for each in sorted(judged, key=lambda each: each.precision)
        if each.precision < least <= each.recall
    ]
    small = [each.label for each in classes if each.rows < _FEWEST_ROWS]
    kinds = {plain_words.WEAK: missed, plain_words.OVERUSED: overused, plain_words.TOO_SMALL: small}
    said: list[str] = [
        kind(classes=abridged(own, _MOST_NAMED)) for kind, own in kinds.items() if own
    ]
    if judged and not (missed or overused):
        said.insert(0, plain_words.NONE_WEAK(**vars(judged[0])))
    return bool(missed or overused), said


def _on_review(evaluation: Evaluation) -> list[str]:
    unflagged, target = evaluation.unflagged, evaluation.target_accuracy
    if unflagged.accuracy is None:
        return [plain_words.ALL_FLAGGED(), *who_chose_target(evaluation)]
    flagged = max(_of_100(1 - unflagged.share), unflagged.share < 1)
    said: list[str] = [plain_words.FLAGGED(flagged=int(flagged), right=unflagged.accuracy)]
    if target:
        said.append(missed_target(evaluation) or plain_words.TARGET_MET(target=target))
        said += who_chose_target(evaluation)
    missed = (
        each for each in evaluation.catch if each.caught is not None and each.caught < each.recall
    )
    return said + [plain_words.CATCH_MISSED(**vars(each)) for each in missed]
