"""What `train` says of the model that it has fitted."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from fenlei.classifier import Classifier
from fenlei.data.dataset import Dataset
from fenlei.data.examples import Examples
from fenlei.evaluation.scores import Evaluation
from fenlei.messages import (
    Message,
    abridged,
    cascade_messages,
    export_errors,
    few_labels,
    policy_notes,
    score_notes,
    teacher_notes,
)
from fenlei.models.blend import members_of
from fenlei.models.cascade import Cascade
from fenlei.search.calibrating import FEWEST_TEXTS_TO_CALIBRATE
from fenlei.search.config import FitConfig
from fenlei.search.folds import Knows, selection_score
from fenlei.search.plan import FEWEST_UNLABELLED, SMALL_DATA, fewest_unlabelled
from fenlei.search.settings import AutoSettings, CascadeSettings
from fenlei.search.teacher import FEWEST_TO_TEACH
from fenlei.text.scripts import Scripts
from fenlei.text.segment import droppable


@dataclass(frozen=True)
class Trained:
    """`has_further_texts` is true if unlabelled texts were given as such, not only left blank."""

    classifier: Classifier
    config: FitConfig
    data: Dataset
    examples: Examples
    evaluation: Evaluation
    has_further_texts: bool


def check_catches(run: Trained) -> Iterator[Message]:
    catches = run.classifier.predictor.decisions.catches
    for catch, scored in zip(catches, run.evaluation.catch, strict=False):
        note = policy_notes.CATCH_COST if catch.is_promised else policy_notes.CATCH_TOO_FEW
        rows = {"needed": catch.needed, "rows": round(catch.evidence)}
        yield note(label=scored.label, recall=catch.recall, cost=scored.cost, **rows)


def check_rules(run: Trained) -> Iterator[Message]:
    predictor = run.classifier.predictor
    matched = set(predictor.policy.first_rules(run.examples.texts).tolist())
    target = predictor.target_accuracy()
    least = min(predictor.threshold(target), target or 0)
    unused, wrong = [], []
    for at, rule in enumerate(predictor.policy.rules):
        name = f"{at + 1} ({rule.contains})"
        if at not in matched:
            unused.append(name)
        elif rule.label is not None and predictor.decisions.rule_accuracy[at] < least:
            wrong.append(name)
    kinds = {policy_notes.RULES_UNUSED: unused, policy_notes.RULES_WRONG: wrong}
    return (note(rules=abridged(names)) for note, names in kinds.items() if names)


def check_settings(run: Trained) -> Iterator[Message]:
    predictor, settings = run.classifier.predictor, run.config.settings
    if not (predictor.calibrated or run.data.labelled_by):
        yield score_notes.UNCALIBRATED(fewest=FEWEST_TEXTS_TO_CALIBRATE)
    if any(member.holds_rows for member in members_of(predictor.model)):
        yield score_notes.HOLDS_ROWS()
    if getattr(settings, "min_df", None) == 1:
        yield score_notes.RARE_FEATURES()
    stopwords = getattr(settings, "stopwords", ())
    if spared := len(set(map(Scripts.FOLDED.normalise, stopwords))) - len(droppable(stopwords)):
        yield score_notes.NEGATIONS_KEPT(words=spared)


def check_codebook(run: Trained) -> Iterator[Message]:
    codebook, examples = run.data.codebook, run.examples
    if codebook and (unknown := codebook.lacking(examples.classes)):
        yield few_labels.NOT_IN_CODEBOOK(classes=abridged(unknown))
    sizes = zip(examples.classes, examples.targets.sizes(), strict=True)
    if unseen := [label for label, size in sizes if not size]:
        yield few_labels.ONLY_IN_CODEBOOK(classes=abridged(unseen))


def check_semi_supervision(run: Trained) -> Iterator[Message]:
    settings, examples = run.config.settings, run.examples
    is_worth_saying = run.has_further_texts or len(run.data.unlabelled) >= FEWEST_UNLABELLED
    if isinstance(settings, CascadeSettings):
        settings = settings.for_auto()
    if not isinstance(settings, AutoSettings):
        yield from [few_labels.ONLY_AUTO(model=run.config.model)] * (
            is_worth_saying and not run.data.machine
        )
        return
    if settings.onnx:
        yield from [export_errors.UNLABELLED_UNUSED()] * (is_worth_saying and not run.data.machine)
        return
    shares = dict.fromkeys(Knows, 0.0)
    for candidate in run.classifier.ranking_:
        shares[candidate.knows] += candidate.share
    found, needed = len(examples.pool), fewest_unlabelled(examples)
    if found >= needed:
        note = few_labels.UNLABELLED_USED if shares[Knows.TEXTS] else few_labels.UNLABELLED_NO_HELP
        yield note(texts=found, share=shares[Knows.TEXTS])
    elif is_worth_saying:
        yield few_labels.TOO_FEW_UNLABELLED(found=found, needed=needed)
    if settings.vectors == settings.encoder == "off":
        yield from [few_labels.TRY_VECTORS()] * (len(examples) <= SMALL_DATA)
    elif not (shares[Knows.LANGUAGE] or settings.distil):
        yield few_labels.PRETRAINED_NO_HELP()


def check_machine_labels(run: Trained) -> Iterator[Message]:
    if not (machine := run.data.machine):
        return
    rows = len(run.examples.taught or ())
    share = sum(each.share for each in run.classifier.ranking_ if each.knows is Knows.TEACHER)
    note = teacher_notes.EARNED if share else teacher_notes.EARNED_NOTHING
    note = note if rows >= FEWEST_TO_TEACH else teacher_notes.TOO_FEW
    yield note(rows=rows, name=machine.labelled_by, share=share, fewest=FEWEST_TO_TEACH)


def check_cascade(run: Trained) -> Iterator[Message]:
    model, examples = run.classifier.predictor.model, run.examples
    if not isinstance(model, Cascade):
        return
    if model.tuned is None:
        yield cascade_messages.NOTHING_HELD_OUT()
        return
    own, rows = model.tuned.held_among(examples.positions)
    first, second = (
        selection_score(examples, rows, scores[own], "accuracy")
        for scores in (model.tuned.first, model.tuned.second)
    )
    note = cascade_messages.KEPT if model.share else cascade_messages.LEFT_OUT
    yield note(share=model.share, rows=len(rows), first=first, second=second)


CHECKS: tuple[Callable[[Trained], Iterator[Message]], ...] = (
    check_cascade,
    check_catches,
    check_rules,
    check_settings,
    check_codebook,
    check_machine_labels,
    check_semi_supervision,
)
