"""Having a language model label the rows that are most worth asking about."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import polars as pl

from fenlei.data.class_tree import classes_in
from fenlei.data.dataset import Dataset
from fenlei.data.options import ReadOptions
from fenlei.io.inputs import Source
from fenlei.io.write.output import Output
from fenlei.labelling.llm_client import LanguageModel
from fenlei.labelling.machine_labels import DEFAULT_ROWS, OnLabel, Plan, prompt_for
from fenlei.labelling.teacher import Teacher, Usage
from fenlei.messages import FenleiError, abridged, few_labels, llm_messages
from fenlei.reading.codebook import read_codebook
from fenlei.reading.instructions import Instructions
from fenlei.reading.read import as_unlabelled, read_partly_labelled
from fenlei.review.annotate import annotate_file
from fenlei.search.config import FitConfig
from fenlei.text.texts import Texts


@dataclass(frozen=True)
class MachineLabels:
    """The different `texts` that got a label, their `labels`, and whether each was asked about at
    `random` rather than chosen. `checked` of all that were asked about have a person's label."""

    texts: list[str]
    labels: list[Any]
    random: list[bool]
    labelled_by: str
    multilabel: bool
    checked: int
    usage: Usage
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        own = {"labelled_by": self.labelled_by, "texts": len(self.texts), "checked": self.checked}
        return own | self.usage.to_dict() | {"notes": self.notes}

    def frame(self) -> pl.DataFrame:
        """The texts with the columns that `label` adds, as `train` takes them."""
        names = [list(map(str, each)) if self.multilabel else str(each) for each in self.labels]
        frame = pl.DataFrame(
            [
                pl.Series("text", self.texts, pl.String),
                pl.Series(
                    "machine_label", names, pl.List(pl.String) if self.multilabel else pl.String
                ),
                pl.Series("labelled_by", [self.labelled_by] * len(names), pl.String),
            ]
        )
        # Chosen texts are harder than most, so no figure may rest on them.
        return (
            frame
            if all(self.random)
            else frame.with_columns(asked_at_random=pl.Series(self.random))
        )

    def write(
        self, source: Source, data: Dataset, output: Output, language: str = "en"
    ) -> "Written":
        """Every row of the `source` that was read as `data`. A copy of a text gets its label."""
        added, labelled = self.frame().drop("text"), 0
        places = {text: at for at, text in enumerate(Texts(self.texts).normalised())}

        def columns(texts: pl.Series) -> pl.DataFrame:
            nonlocal labelled
            read = Texts(texts.fill_null("").to_list()).normalised()
            rows = pl.Series(list(map(places.get, read)), dtype=pl.UInt32)
            labelled += rows.count()
            return added.select(pl.all().gather(rows))

        read = annotate_file(
            source,
            output,
            columns,
            options=data.options,
            trained_columns=data.text_columns,
            language=language,
            doing=llm_messages.WRITING(),
        )
        return Written(read.rows, labelled, [note for note in read.notes if note not in data.notes])


@dataclass(frozen=True)
class Written:
    rows: int
    labelled: int
    notes: list[str]


def label(
    data: Any,
    codebook: Any = None,
    *,
    llm: str,
    llm_model: str,
    rows: int = DEFAULT_ROWS,
    multilabel: bool = False,
    seed: int = 0,
    folder: str | os.PathLike[str] = ".",
) -> MachineLabels:
    """Ask the model `llm_model`, at the address `llm`, about at most `rows` different texts.

    `data` is a Dataset, or anything that `read` takes. The answers are kept in `folder`.
    """
    model, classes = LanguageModel(llm, llm_model), read_codebook(codebook)
    if not isinstance(data, Dataset):
        data = read_partly_labelled(data, ReadOptions(), classes.names)
    return label_rows(data, classes, model, folder, rows, multilabel, seed)


def label_rows(
    data: Dataset,
    codebook: Any,
    llm: LanguageModel,
    folder: str | os.PathLike[str],
    rows: int = DEFAULT_ROWS,
    multilabel: bool = False,
    seed: int = 0,
    *,
    announce: Callable[[str], None] | None = None,
    on_label: OnLabel | None = None,
) -> MachineLabels:
    """`announce` is told how many requests will go where, before the first. `on_label` has each
    text and its label as it arrives, kept ones too; an exception from it stops the work."""
    if not (isinstance(rows, Integral) and rows >= 1):
        raise few_labels.BAD_ROWS_TO_PICK(rows=rows)
    data = Instructions.read(codebook).applied(as_unlabelled(data))
    teacher = Teacher(llm, prompt_for(data, multilabel), folder)
    plan = Plan.of(data, teacher, int(rows), FitConfig.of(seed=seed).seed)
    if announce:
        announce(llm.announcement(plan.requests))
    usage = teacher.usage
    try:
        found = plan.carry_out(on_label)
    except FenleiError as fault:
        if not usage.asked:
            raise
        raise llm_messages.STOPPED(cause=fault, used=usage.sentence()) from None
    texts = sorted(text for text, own in found.items() if own is not None)
    beyond = data.codebook.lacking(classes_in(data.labels)) if data.codebook else []
    notes = [llm_messages.BEYOND_CODEBOOK(classes=abridged(beyond))] if beyond else []
    labels, several = [found[text] for text in texts], teacher.prompt.multilabel
    sample = set(plan.sample)
    random = [text in sample for text in texts]
    return MachineLabels(
        texts, labels, random, llm.name, several, len(plan.checked), usage, [*notes, *usage.notes()]
    )
