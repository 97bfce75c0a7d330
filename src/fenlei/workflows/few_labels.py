"""What `train` takes beside labelled rows, what it says of that, and a first model with none."""

import os
import time
from dataclasses import dataclass, replace
from typing import Any

from fenlei.classifier import Classifier
from fenlei.data.dataset import Dataset
from fenlei.data.examples import Examples
from fenlei.data.options import ReadOptions
from fenlei.data.values import as_texts
from fenlei.evaluation.scores import Evaluation
from fenlei.io.formats.frames import is_frame
from fenlei.messages import abridged, few_labels
from fenlei.reading.instructions import Instructions
from fenlei.reading.read import as_unlabelled, read, read_partly_labelled, read_with
from fenlei.search.config import FitConfig
from fenlei.search.folds import Knows
from fenlei.search.plan import FEWEST_UNLABELLED, SMALL_DATA, fewest_unlabelled
from fenlei.search.settings import AutoSettings
from fenlei.workflows.commands import sources_of
from fenlei.workflows.evaluate import evaluate


@dataclass(frozen=True, eq=False)
class FirstModel:
    """What `train` makes of a codebook and texts. It has a score only if there was a test file."""

    classifier: Classifier
    evaluation: Evaluation | None
    notes: list[str]
    seconds: float

    @classmethod
    def of(
        cls, classifier: Classifier, data: Examples, test: Dataset | None, started: float
    ) -> "FirstModel":
        evaluation = None if test is None else evaluate(classifier, test)
        note = few_labels.FIRST_MODEL(classes=len(data.classes), texts=len(data.pool))
        return cls(classifier, evaluation, [note], time.monotonic() - started)

    @property
    def scores(self) -> dict[str, float]:
        return self.evaluation.scores if self.evaluation else {}

    def to_dict(self) -> dict[str, Any]:
        own = {"rows": 0, "classes": self.classifier.predictor.classes, "scores": self.scores}
        own |= {"calibrated": False, "seconds": self.seconds, "notes": self.notes}
        return (self.evaluation.to_dict() if self.evaluation else {}) | own


def gathered(
    data: Any, unlabelled: Any, instructions: Instructions
) -> tuple[Dataset, dict[str, Any]]:
    """The data with its further texts and its policy, and the options that name those."""
    options, reading = dict(instructions.options), ReadOptions(levels=instructions.levels)
    if not isinstance(data, Dataset):
        reader = read_partly_labelled if instructions.codebook else read_with
        data = reader(data, reading, named_classes=instructions.codebook.names)
    data = instructions.applied(as_unlabelled(data) if instructions.codebook else data)
    if unlabelled is not None:
        more = _as_rows(unlabelled, data)
        texts, groups = data.unlabelled + more.texts + more.unlabelled, None
        if data.unlabelled_groups or more.groups:
            groups = [
                *(data.unlabelled_groups or [None] * len(data.unlabelled)),
                *(more.groups or ()),
            ]
            groups += [None] * (len(texts) - len(groups))
        data = replace(data, unlabelled=texts, unlabelled_groups=groups)
        options["unlabelled"] = sources_of(more)
    return data, options


def _as_rows(unlabelled: Any, data: Dataset) -> Dataset:
    if isinstance(unlabelled, Dataset):
        return unlabelled
    if isinstance(unlabelled, str | os.PathLike) or is_frame(unlabelled):
        return read(unlabelled, labelled=False, trained_columns=data.text_columns)
    return Dataset(as_texts(unlabelled), None)


def notes_on_unlabelled(
    classifier: Classifier, config: FitConfig, data: Dataset, examples: Examples, asked: bool
) -> list[str]:
    """`asked` says whether unlabelled texts were given as such, and not only left blank."""
    notes, settings = _codebook_notes(data, examples), config.settings
    worth_saying = asked or len(data.unlabelled) >= FEWEST_UNLABELLED
    if not isinstance(settings, AutoSettings):
        return notes + [few_labels.ONLY_AUTO(model=config.model)] * worth_saying
    shares = dict.fromkeys(Knows, 0.0)
    for candidate in classifier.ranking_:
        shares[candidate.knows] += candidate.share
    found, needed = len(examples.pool), fewest_unlabelled(examples)
    if found >= needed:
        note = few_labels.UNLABELLED_USED if shares[Knows.TEXTS] else few_labels.UNLABELLED_NO_HELP
        notes.append(note(texts=found, share=shares[Knows.TEXTS]))
    elif worth_saying:
        notes.append(few_labels.TOO_FEW_UNLABELLED(found=found, needed=needed))
    if settings.vectors == settings.encoder == "off":
        notes += [few_labels.TRY_VECTORS()] * (len(examples) <= SMALL_DATA)
    elif not (shares[Knows.LANGUAGE] or settings.distil):
        notes.append(few_labels.PRETRAINED_NO_HELP())
    return notes


def _codebook_notes(data: Dataset, examples: Examples) -> list[str]:
    notes: list[str] = []
    if data.codebook and (unknown := data.codebook.lacking(examples.classes)):
        notes.append(few_labels.NOT_IN_CODEBOOK(classes=abridged(unknown)))
    sizes = zip(examples.classes, examples.targets.sizes(), strict=True)
    if unseen := [label for label, size in sizes if not size]:
        notes.append(few_labels.ONLY_IN_CODEBOOK(classes=abridged(unseen)))
    return notes
