"""Labelling each table of a folder into a file of its own, here or on a cluster, resumably."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from fenlei import __version__
from fenlei.classifier import Classifier
from fenlei.data.dataset import Skipped
from fenlei.evaluation.checks.drift import Tally
from fenlei.inference.model_file import to_bytes
from fenlei.inference.predictor import Predictor
from fenlei.io.folders import TABLE_EXTENSIONS, visible_files
from fenlei.io.sources import extension, packed_ending
from fenlei.io.write.output import FORMATS, check_format
from fenlei.labelling.sending_on import Sender
from fenlei.messages import (
    FenleiError,
    Message,
    abridged,
    cluster_errors,
    read_errors,
    read_notes,
    write_errors,
)
from fenlei.review.annotate import Annotated
from fenlei.runtime.files import check_output, file_hash, move, stamp, try_lock
from fenlei.runtime.progress import task
from fenlei.workflows.predict import Labelled, PredictOptions, label_file
from fenlei.workflows.receipts import Receipt

if TYPE_CHECKING:
    from fenlei.workflows.cluster import Cluster

RECEIPTS = ".fenlei"
_UNFINISHED, _LOCK = ".unfinished", ".lock"
_NEAREST_FORMAT = {"json": "jsonl", "ndjson": "jsonl", "tab": "tsv"} | dict.fromkeys(
    ("xls", "xlsb", "ods", "et"), "xlsx"
)
_COUNTS = ("rows", "flagged", "blank", "spot_checks", "flagged_to_catch", "dropped")


@dataclass(frozen=True)
class LabelledFolder:
    """`total` covers every table: those `written` now and those `reused` from an earlier run."""

    total: Labelled
    written: list[str]
    reused: list[str]

    def to_dict(self) -> dict[str, Any]:
        return self.total.to_dict() | {"written": self.written, "reused": self.reused}


@dataclass(frozen=True)
class _Run:
    """What every table's job shares. Paths are absolute, since workers start elsewhere."""

    classifier: Classifier
    options: PredictOptions
    recipe: str
    out: Path
    unfinished: Path
    force: bool
    sender: Sender | None


@dataclass(frozen=True)
class _Job:
    source: Path
    name: str


@dataclass(frozen=True)
class _Done:
    summary: dict[str, Any]
    reused: bool


def label_folder(
    classifier: Classifier,
    folder: str | Path,
    out: str | Path,
    options: PredictOptions | None = None,
    format: str | None = None,
    force: bool = False,
    cluster: "Cluster | None" = None,
    sender: Sender | None = None,
) -> LabelledFolder:
    """Write an output into `out` for each table that has no current one there.

    A file that this did not write, or that was edited since, is replaced only with `force`.
    """
    options, folder, out = options or PredictOptions(), Path(folder).resolve(), Path(out).resolve()
    classifier.classify([""], options.target_accuracy, options.top)  # Refuses bad options at once.
    predictor = options.selection.deciding(classifier.predictor)
    jobs, notes = _plan(folder, out, format, force)
    recipe, results = _recipe(classifier, options, sender), dict[int, _Done | FenleiError]()
    title = Message("Labelling {count:,} tables", count=len(jobs))
    with _alone_in(out) as unfinished, task(title, len(jobs)) as advance:
        run = _Run(classifier, options, recipe, out, unfinished, force, sender)
        for place, result in _results(run, jobs, cluster):
            results[place] = result
            advance(1)
    ordered = [(job.name, results[place]) for place, job in enumerate(jobs)]
    if failures := [result for _, result in ordered if isinstance(result, FenleiError)]:
        causes = abridged([failure.message for failure in failures], between="\n")
        raise write_errors.TABLES_FAILED(failed=len(failures), tables=len(jobs), causes=causes)
    done = {name: result for name, result in ordered if isinstance(result, _Done)}
    return LabelledFolder(
        _total(predictor, options.target_accuracy, [each.summary for each in done.values()], notes),
        written=[name for name, each in done.items() if not each.reused],
        reused=[name for name, each in done.items() if each.reused],
    )


@contextmanager
def _alone_in(out: Path) -> Iterator[Path]:
    """Keep other runs out, and yield a folder for the outputs that are not yet whole."""
    unfinished = out / RECEIPTS / _UNFINISHED
    with ExitStack() as stack:
        try:
            (out / RECEIPTS).mkdir(parents=True, exist_ok=True)
            if not try_lock(stack.enter_context((out / RECEIPTS / _LOCK).open("ab"))):
                raise write_errors.FOLDER_IN_USE(folder=out)
            shutil.rmtree(unfinished, ignore_errors=True)  # What a killed run left.
            stack.callback(shutil.rmtree, unfinished, ignore_errors=True)
            (own := unfinished / uuid4().hex).mkdir(parents=True)
        except OSError as error:
            raise write_errors.CANNOT_WRITE_IN(folder=out, cause=error) from error
        yield own


def _plan(folder: Path, out: Path, format: str | None, force: bool) -> tuple[list[_Job], list[str]]:
    if out.is_relative_to(folder):
        raise write_errors.OUTPUTS_AMONG_INPUTS(out=out, folder=folder)
    format = format and check_format("", format)
    jobs: dict[str, _Job] = {}
    others = []
    for file in visible_files(folder):
        name, kind = file.relative_to(folder).as_posix(), extension(file)
        if kind not in TABLE_EXTENSIONS and kind != "txt":
            others.append(name)
            continue
        wanted = format or (
            kind if kind in (*FORMATS, "xlsm") else _NEAREST_FORMAT.get(kind, "csv")
        )
        is_packed_binary = packed_ending(name) and wanted in ("xlsx", "xlsm", "parquet")
        job = _Job(file, name if wanted == kind and not is_packed_binary else f"{name}.{wanted}")
        if (first := jobs.setdefault(job.name, job)) is not job:
            raise write_errors.SHARED_OUTPUT(first=first.source, second=file)
        if (out / job.name).exists() and not _receipt_path(out, job.name).exists():
            check_output(out / job.name, [folder], force)
    if not jobs:
        raise write_errors.NO_TABLES(folder=folder)
    notes: list[str] = [read_notes.NOT_TABLES(files=abridged(others))] if others else []
    if stale := sorted(_earlier_outputs(out) - jobs.keys()):
        notes.append(read_notes.STALE_OUTPUTS(files=abridged(stale)))
    return list(jobs.values()), notes


def _receipt_path(out: Path, name: str) -> Path:
    return out / RECEIPTS / f"{name}.receipt"


def _earlier_outputs(out: Path) -> set[str]:
    receipts = (out / RECEIPTS).rglob("*.receipt")
    names = (path.relative_to(out / RECEIPTS).with_suffix("").as_posix() for path in receipts)
    return {name for name in names if (out / name).exists()}


def _recipe(classifier: Classifier, options: PredictOptions, sender: Sender | None) -> str:
    llm = [sender.teacher.llm.url, sender.teacher.llm.name, sender.share] if sender else []
    given = json.dumps([__version__, asdict(options), *llm], sort_keys=True, default=str)
    return hashlib.sha256(given.encode() + to_bytes(classifier.state())).hexdigest()


def _results(
    run: _Run, jobs: list[_Job], cluster: "Cluster | None"
) -> Iterator[tuple[int, _Done | FenleiError]]:
    if cluster:
        return cluster.as_finished(_try_to_label, run, jobs)
    return enumerate(_try_to_label(run, job) for job in jobs)


def _try_to_label(run: _Run, job: _Job) -> _Done | FenleiError:
    """One bad table must not stop the others, so its error is a result."""
    if not run.unfinished.is_dir():
        raise cluster_errors.FOLDER_NOT_SHARED(folder=run.out)
    try:
        return _label(run, job)
    except FenleiError as error:
        return error
    except OSError as error:
        return read_errors.CANNOT_READ(name=error.filename or job.source, cause=error)


def _label(run: _Run, job: _Job) -> _Done:
    target, receipt_path = run.out / job.name, _receipt_path(run.out, job.name)
    receipt, as_read, source = Receipt.read(receipt_path), stamp(job.source), file_hash(job.source)
    with _unless_open_elsewhere(target):
        found, present = stamp(target), file_hash(target) if target.is_file() else None
    if receipt.is_current(run.recipe, source, present):
        return _Done(receipt.summary, reused=True)
    is_ours = present is not None and receipt.wrote(present)
    if present and not is_ours and not run.force:
        raise write_errors.EDITED_OUTPUT(target=target)
    target.parent.mkdir(parents=True, exist_ok=True)
    check_output(target, [job.source], force=True)

    # Its own name, since a worker that was given up for dead may be writing the same table.
    written = run.unfinished / f"{uuid4().hex}{''.join(target.suffixes[-2:])}"
    labelled = label_file(run.classifier, job.source, written, run.options, sender=run.sender)
    if stamp(job.source) != as_read:
        raise read_errors.CHANGED_WHILE_READ(source=job.source)
    if stamp(target) != found and not run.force:
        return _label(run, job)  # Judge the newcomer as any other file that is there.
    summary = _summary(labelled, job)
    stored = summary | {"notes": list(map(Message.to_json, summary["notes"]))}
    stored["skipped"] = [[row, why.to_json()] for row, why in summary["skipped"]]
    replaces = present if is_ours else None
    # Where the language model failed, the next run is to try again.
    recipe = "" if run.sender and not run.sender.is_complete else run.recipe
    Receipt(recipe, source, file_hash(written), replaces, stored).write(receipt_path)
    with _unless_open_elsewhere(target):
        move(written, target)
    return _Done(summary, reused=False)


@contextmanager
def _unless_open_elsewhere(target: Path) -> Iterator[None]:
    """On Windows, Excel keeps others from replacing its file, and may keep them from reading it."""
    try:
        yield
    except PermissionError as error:
        raise write_errors.OPEN_ELSEWHERE(path=target) from error


def _summary(labelled: Labelled, job: _Job) -> dict[str, Any]:
    return {name: getattr(labelled.tally, name) for name in _COUNTS} | {
        "counts": labelled.tally.counts.tolist(),
        "text_columns": labelled.read.text_columns,
        "encodings": labelled.read.encodings,
        "notes": labelled.read.notes,
        "skipped": [[f"{job.name}:{row}", why] for row, why in labelled.read.skipped],
    }


def _total(
    predictor: Predictor, target: float | None, summaries: list[dict[str, Any]], notes: list[str]
) -> Labelled:
    def distinct(name: str) -> list[str]:
        return list(dict.fromkeys(item for summary in summaries for item in summary[name]))

    tally = Tally.empty(predictor.classes)
    for name in ("counts", *_COUNTS):
        setattr(tally, name, sum((each[name] for each in summaries), getattr(tally, name)))
    skipped = [Skipped(*each) for summary in summaries for each in summary["skipped"]]
    read = Annotated(
        tally.rows, distinct("text_columns"), distinct("encodings"), distinct("notes"), skipped
    )
    read.notes[:0] = notes
    return Labelled(tally, predictor.target_accuracy(target), read, tally.notes(predictor, target))
