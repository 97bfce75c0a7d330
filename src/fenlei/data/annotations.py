"""Rows, who gave each label, and what follows from that: which labels teach, and which score.

Sheets and the app's database are adapters that make `Rows` and `Annotations`. Both hold columns,
since there may be a million of each.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from fenlei.data.dataset import Dataset
from fenlei.data.votes import Agreement, Ballot, Vote
from fenlei.messages import read_notes, teacher_notes
from fenlei.text.normalise import normalise


class Source(StrEnum):
    FILE = "file"
    """The label came with its row."""
    PERSON = "person"
    """Someone gave it afterwards. It overrules the file's, for every copy of the text."""
    MACHINE = "machine"
    """A language model or another system gave it. It may teach, and is never the truth."""


class Sampling(StrEnum):
    """How a row came to be labelled, which decides how many rows it stands for in a score."""

    AS_FOUND = "as found"
    """It stands for itself."""
    RANDOM = "random"
    """Drawn at random from the unlabelled rows. It stands for itself."""
    CHOSEN = "chosen"
    """Chosen for being hard or wrong. It teaches, and counts in no score."""
    FLAGGED = "flagged"
    """It stands for the rows of its batch that a model flagged."""
    SPOT_CHECK = "spot check"
    """It stands for the rows of its batch that were neither flagged nor checked."""


class Annotation(NamedTuple):
    """`row` is a position among the `Rows`. Equal labels are equal strings, whatever they mean.

    People's labels of one `round` are votes on a text, unless one `settles` it for them.
    """

    row: int
    label: str
    source: Source
    sampling: Sampling = Sampling.AS_FOUND
    by: str = ""
    round: str | None = None
    settles: bool = False


_ANNOTATION: dict[str, Any] = {
    "row": pl.Int64,
    "label": pl.String,
    "source": pl.Enum(Source),
    "sampling": pl.Enum(Sampling),
    "by": pl.String,
    "round": pl.String,
    "settles": pl.Boolean,
}
_ROW: dict[str, Any] = {
    "group": pl.String,
    "time": pl.Datetime,
    "weight": pl.Float64,
    "batch": pl.Int32,
    "flagged": pl.Boolean,
    "is_quoted": pl.Boolean,
    "body": pl.String,
    "round": pl.String,
}


@dataclass(frozen=True)
class Annotations:
    """Oldest first. `frame` has a column for each field of an `Annotation`."""

    frame: pl.DataFrame

    @classmethod
    def joined(cls, frames: Iterable[pl.DataFrame]) -> "Annotations":
        """A frame may lack the fields that have defaults."""
        whole = (
            each.with_columns(
                pl.lit(value).alias(name)
                for name, value in Annotation._field_defaults.items()
                if name not in each
            )
            for each in frames
        )
        return cls(
            pl.concat(each.select(*_ANNOTATION).cast(pl.Schema(_ANNOTATION)) for each in whole)
        )

    def latest(self, rows: int, *sources: Source) -> pl.DataFrame:
        """Each row's last annotation from these sources, or nulls."""
        own = self.frame.filter(pl.col("source").is_in(sources))
        if not len(own):
            return own.clear(rows)
        if len(own) == rows and (own["row"] == pl.int_range(rows, eager=True)).all():
            return own
        places = np.full(rows, -1)
        places[own["row"].to_numpy()] = np.arange(len(own))
        return own.select(pl.all().gather(pl.Series(places).replace(-1, None)))


@dataclass(frozen=True)
class Rows:
    """Every row, labelled or not. `frame` has these columns, all but the first two often null.

    `text` is null where it is blank, and `place` is what the user calls the row. `group`, `time`
    and `weight` are the user's. `batch` numbers the sheet or month, among `batches`, and `flagged`
    is the flag that a model gave the row there. A row `is_quoted` if it only repeats another, as
    in an audit sheet. `body` is the text without its title. The batches of one `round` are
    several people's sheets, in which a row may stand once for each of them.
    """

    frame: pl.DataFrame
    batches: Sequence[str] = ("",)

    @classmethod
    def of(cls, frame: pl.DataFrame, batches: Sequence[str] = ("",)) -> "Rows":
        """From `text`, `place` and any of the other columns."""
        missing = (
            pl.lit(None, kind).alias(name) for name, kind in _ROW.items() if name not in frame
        )
        filled = pl.col("batch").fill_null(0), pl.col("is_quoted").fill_null(False)
        return cls(frame.with_columns(missing).with_columns(filled), batches)

    def __len__(self) -> int:
        return len(self.frame)


@dataclass(frozen=True)
class Resolution:
    """`frame` has the rows that are no repeats, with their `label` (null for none), whether it
    `is_correction` or `is_tied`, its `sampling`, and how many rows it `stands_for`. Beside
    those stand any `machine_label`, the `machine` that gave it, and its `machine_sampling`."""

    frame: pl.DataFrame
    notes: list[str]
    agreement: Agreement | None = None

    def dataset(self, labels: Mapping[str, Any] | None, has_groups: bool) -> Dataset:
        """`labels` has the class, or the list of classes, that each label means; one that it lacks
        is no label. With None, the rows are a dataset without labels."""
        data, frame = Dataset([], None, notes=list(self.notes)), self.frame.drop_nulls("text")
        data.agreement = self.agreement
        if labels is not None:
            data.machine = _machine_labelled(frame, labels, has_groups)
            is_labelled = frame["label"].is_in(list(labels)).fill_null(False)
            others = frame.filter(~is_labelled & ~pl.col("is_quoted"))
            data.unlabelled, data.unlabelled_rows = (
                others["text"].to_list(),
                others["place"].to_list(),
            )
            data.unlabelled_groups = (
                others["group"].to_list() if has_groups and len(others) else None
            )
            frame = frame if is_labelled.all() else frame.filter(is_labelled)
            data.labels = _meanings(frame["label"], labels)
        data.texts, data.rows = frame["text"].to_list(), frame["place"].to_list()
        if has_groups:
            # A row with a blank group is a group by itself. That of a picked row may yet be found.
            is_picked = (
                pl.col("sampling").is_in([Sampling.RANDOM, Sampling.CHOSEN]).fill_null(False)
            )
            alone = pl.when(~is_picked).then(pl.format("(row {})", pl.col("place")))
            data.groups = frame.select(pl.coalesce("group", alone)).to_series().to_list()
        if frame["time"].count():
            data.times = frame["time"].to_list()
        if (frame["stands_for"] != 1).any():
            data.sampling_weights = frame["stands_for"].to_list()
        if frame["weight"].count():
            return replace(data, weights=frame["weight"].fill_null(1).to_list())
        return data


def resolve(rows: Rows, annotations: Annotations) -> Resolution:
    """Each row's label, and its weight in a score."""
    rows, annotations, agreement = _voted(rows, annotations)
    last = annotations.latest(len(rows), Source.FILE, Source.PERSON)
    frame = rows.frame.with_columns(
        label=last["label"], sampling=last["sampling"], is_correction=False
    )
    machine = annotations.latest(len(rows), Source.MACHINE)
    frame = frame.with_columns(
        machine_label=machine["label"], machine=machine["by"], machine_sampling=machine["sampling"]
    )
    stands_for, notes = _sampling_weights(frame, rows.batches)
    frame = frame.with_columns(stands_for=stands_for)
    corrections = annotations.frame.filter(pl.col("source") == Source.PERSON)
    if len(corrections) or frame["is_quoted"].any():
        given = annotations.latest(len(rows), Source.FILE)["label"]
        frame = _corrected(frame.with_columns(given=given), corrections)
        changed = (frame["label"] != frame["given"]).sum()
        notes += [read_notes.CORRECTIONS(read=len(corrections), changed=changed)][
            : len(corrections)
        ]
    return Resolution(frame, notes + (agreement.notes() if agreement else []), agreement)


def _voted(rows: Rows, annotations: Annotations) -> tuple[Rows, Annotations, Agreement | None]:
    """Each round as if one person had done it: the majority's label, or none for a tie."""
    frame, given = rows.frame.with_columns(is_tied=False), annotations.frame
    if not (frame["round"].count() or given["round"].count()):
        return replace(rows, frame=frame), annotations, None
    is_vote = (pl.col("source") == Source.PERSON) & pl.col("round").is_not_null()
    # A round is as old as its first sheet, so what comes between two of its sheets is later.
    began = pl.when(is_vote).then(pl.col("order").min().over("round", "settles"))
    given = given.with_row_index("order").with_columns(order=pl.coalesce(began, "order"))
    votes = given.filter(is_vote & frame["text"].is_not_null().gather(given["row"]))
    ballots, cast = _ballots(frame, votes)
    labels = pl.Series([each.label for each in cast], dtype=pl.String)
    stand = votes.with_columns(label=labels).drop_nulls("label")
    given = pl.concat([given.filter(~is_vote), stand]).sort("order", maintain_order=True)
    # Of a row's repeats, the one to keep is that whose own sheet has the label that stands.
    standing = np.zeros(len(frame), np.int8)
    standing[votes["row"].to_numpy()] = 1
    standing[votes["row"].filter(votes["label"] == labels).to_numpy()] = 2
    is_tied = pl.int_range(pl.len()).is_in(votes["row"].filter(labels.is_null()).to_list())
    frame, numbers = _once_a_round(frame.with_columns(is_tied=is_tied), standing)
    given = given.drop("order").with_columns(row=numbers.gather(given["row"])).drop_nulls("row")
    shared = [each for each in ballots if len(each.votes) > 1]
    return replace(rows, frame=frame), Annotations(given), Agreement(shared) if shared else None


def _ballots(frame: pl.DataFrame, votes: pl.DataFrame) -> tuple[list[Ballot], list[Ballot]]:
    """One for each text of each round; and each vote's own."""
    ballots, cast = dict[tuple[str, str], Ballot](), []
    quoted = frame.select(pl.col("text", "place").gather(votes["row"]))
    for label, by, round, settles, text, place in (
        votes.select("label", "by", "round", "settles").hstack(quoted).iter_rows()
    ):
        cast.append(ballot := ballots.setdefault((round, normalise(text)), Ballot(round, text)))
        if settles:
            ballot.settled = label
        else:
            ballot.votes[by] = Vote(by, label, place)
    return list(ballots.values()), cast


def _once_a_round(frame: pl.DataFrame, standing: np.ndarray) -> tuple[pl.DataFrame, pl.Series]:
    """Each round as one batch without repeats, and each old row's new position, or null."""
    own = frame.with_row_index("at").with_columns(standing=standing).drop_nulls(["round", "text"])
    own = own.with_columns(key=pl.Series(map(normalise, own["text"]), dtype=pl.String))
    own = own.with_columns(copy=pl.int_range(pl.len()).over("batch", "key"))
    own = own.sort("standing", descending=True, maintain_order=True)
    is_kept = np.ones(len(frame), bool)
    repeats = own.filter(~pl.struct("round", "key", "copy").is_first_distinct())
    is_kept[repeats["at"].to_numpy()] = False
    first = pl.when(pl.col("round").is_not_null()).then(pl.col("batch").min().over("round"))
    numbers = pl.Series(np.where(is_kept, np.cumsum(is_kept) - 1, -1)).replace(-1, None)
    return frame.with_columns(batch=pl.coalesce(first, "batch")).filter(is_kept), numbers


def _corrected(frame: pl.DataFrame, corrections: pl.DataFrame) -> pl.DataFrame:
    """Every labelled copy of a corrected text takes the last correction, and a quoted row goes if
    the row that it repeats is there."""
    keys = [text and normalise(text) for text in frame["text"].to_list()]
    if frame["body"].count():  # A sheet may have a text without its title.
        bodies = zip(frame["body"].to_list(), keys, strict=True)
        whole = {normalise(body): key for body, key in bodies if body}
        keys = [whole.get(key, key) for key in keys]
    last = {keys[row]: label for row, label in corrections.select("row", "label").iter_rows()}
    corrected, has_label = (
        pl.Series(map(last.get, keys), dtype=pl.String),
        pl.col("label").is_not_null(),
    )
    has_original = (has_label & ~pl.col("is_quoted")).any().over(pl.Series(keys, dtype=pl.String))
    return frame.with_columns(
        label=pl.when(has_label).then(corrected.fill_null(frame["label"])),
        is_correction=corrected.is_not_null(),
    ).filter(~(pl.col("is_quoted") & has_original))


def _sampling_weights(frame: pl.DataFrame, batches: Sequence[str]) -> tuple[np.ndarray, list[str]]:
    """How many rows each labelled row stands for, and notes on the rows that none stands for.

    A batch in which a kind of row went unchecked cannot be weighted back. Its rows then count in no
    score, unless there are no others.
    """

    def where(condition: pl.Expr) -> np.ndarray:
        return frame.select(condition.fill_null(False)).to_series().to_numpy()

    sampling, notes = pl.col("sampling"), list[str]()
    weights = 1.0 - where(sampling == Sampling.CHOSEN)
    if not frame["flagged"].count():
        return weights, notes
    flagged, has_label = pl.col("flagged"), where(sampling.is_not_null())
    strata = {
        read_notes.NO_FLAGGED_ROW_CHECKED: flagged,
        read_notes.NO_UNFLAGGED_ROW_CHECKED: ~flagged
        & (sampling.is_null() | (sampling == Sampling.SPOT_CHECK)),
    }
    batch, is_whole = frame["batch"].to_numpy(), np.ones(len(frame), bool)
    for unchecked, stratum in strata.items():
        members = where(stratum & pl.col("text").is_not_null())
        sizes, seen, checked = (
            np.bincount(batch, each, len(batches))
            for each in (members, members & has_label, has_label)
        )
        weights[members] = (sizes / np.maximum(seen, 1))[batch[members]]
        for at in np.flatnonzero((sizes > 0) & (seen == 0) & (checked > 0)).tolist():
            notes.append(unchecked(name=batches[at], rows=int(sizes[at])))
            is_whole &= batch != at
    if (weights * is_whole)[has_label & ~where(pl.col("is_quoted"))].any():
        return weights * is_whole, []
    return weights, notes


def _machine_labelled(
    frame: pl.DataFrame, labels: Mapping[str, Any], has_groups: bool
) -> Dataset | None:
    if not frame["machine_label"].count():
        return None
    own = frame.filter(pl.col("machine_label").is_in(list(labels)))
    is_fair = own["machine_sampling"] != Sampling.CHOSEN
    return Dataset(
        own["text"].to_list(),
        _meanings(own["machine_label"], labels),
        own["place"].to_list(),
        own["group"].to_list() if has_groups else None,
        sampling_weights=None if is_fair.all() else is_fair.cast(pl.Float64).to_list(),
        labelled_by=", ".join(own["machine"].drop_nulls().unique(maintain_order=True).head(3))
        or teacher_notes.A_MACHINE(),
    )


def _meanings(cells: pl.Series, labels: Mapping[str, Any]) -> list[Any]:
    """Rows share one string for each class, which saves time and memory."""
    values = np.fromiter(labels.values(), object, len(labels))
    found = values[cells.cast(pl.Enum(list(labels))).to_physical().to_numpy()].tolist()
    return list(map(list, found)) if found and isinstance(found[0], list) else found
