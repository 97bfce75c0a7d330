"""`fenlei train`"""

import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from typer import Exit

from fenlei.cli import options
from fenlei.cli.console import say, say_notes, show, show_json, show_table
from fenlei.cli.options import Reading, Running, Searching, default_name
from fenlei.cli.reporting import Reporting
from fenlei.cli.summaries import show_against, show_classes, show_policy, show_review, show_scores
from fenlei.data.dataset import Dataset
from fenlei.data.options import by_class
from fenlei.messages import (
    Message,
    Template,
    abridged,
    joined,
    report_words,
    terminal,
    usage_errors,
)
from fenlei.messages.help import PARAMETERS
from fenlei.messages.shell import command_line
from fenlei.report import figures

if TYPE_CHECKING:
    from fenlei.workflows.train import Training

_MOST_CANDIDATES_SHOWN = 15


def train(
    search: Searching,
    running: Running,
    reporting: Reporting,
    reading: Reading,
    data: list[str] | None = None,
    output: Path | None = None,
    model: str = "auto",
    budget: float | None = None,
    max_size: float | None = None,
    target_accuracy: float | None = None,
    unlabelled: list[str] | None = None,
    machine_labelled: list[str] | None = None,
    codebook: str | None = None,
    rules: str | None = None,
    ignore: list[str] | None = None,
    catch: list[str] | None = None,
    against: Path | None = None,
) -> None:
    started = time.monotonic()
    from fenlei.inference.model_file import is_named_onnx
    from fenlei.search.config import with_device
    from fenlei.workflows import train as workflow

    given = with_device(model, options.parse_pairs(search.settings), search.device)
    if output and is_named_onnx(output):
        given["onnx"] = True
    spec = search.spec(
        model,
        given,
        codebook=codebook,
        rules=rules,
        ignore=ignore,
        catch=by_class(catch, "--catch"),
        budget=budget,
        max_size=max_size,
        target_accuracy=target_accuracy,
        metric=search.metric,
    )
    spec.check_scoring(search.test)
    if not (sources := [*(data or ()), *(machine_labelled or ())]):
        raise usage_errors.MISSING(name="DATA...", help=PARAMETERS["data"][1])
    inputs = reading.inputs(
        *sources, search.test, *unlabelled or (), codebook, rules, against, *given.values()
    )
    output = running.output(output, default_name(sources[0], ".fenlei"), inputs)
    reporting = reporting.checked(output.with_suffix(".html"), inputs, running.force, output)
    reserved = reporting.reserve_seconds() if budget else 0

    classes = spec.instructions.codebook
    dataset, machine = Dataset([], []), None
    if data:
        may_lack_labels = classes or machine_labelled
        dataset = (
            reading.read_partly_labelled(data, classes) if may_lack_labels else reading.read(data)
        )
    if machine_labelled:
        own = replace(reading, time=None, weight=None)
        machine = own.read(
            machine_labelled,
            trained_columns=dataset.text_columns,
            trained_labels=dataset.label_columns,
        )
        dataset.text_columns = dataset.text_columns or machine.text_columns
    test, further = search.read_test(reading, dataset), None
    if unlabelled:
        plain = replace(reading, label=None, time=None, weight=None)
        further = plain.read(unlabelled, labelled=False, trained_columns=dataset.text_columns)
    with options.on_cluster(search.cluster):
        if budget:
            spec = spec.within(budget - reserved - (time.monotonic() - started))
        training = workflow.train(
            spec, dataset, unlabelled=further, machine_labelled=machine, test=test, against=against
        )
    training.classifier.save(output)
    if not training.has_labels:
        reporting = Reporting()
    if running.json:
        show_json(training.to_dict() | {"output": str(output)} | reporting.to_dict())
    elif training.has_labels:
        _show(training, tuned=budget is not None)
    elif test:
        show_scores(training.evaluation)
    say_notes(training.notes)
    say(terminal.SAVED_MODEL(path=output, size=output.stat().st_size / 1e6))
    if reporting:
        reporting.write(training, output)
    if against and not ((found := training.evaluation.against) and found.passes):
        raise Exit(1 if found else 2)


def _show(training: "Training", tuned: bool) -> None:
    labels = [f"{label} ({count:,})" for label, count in training.summary.labels.items()]
    counted = terminal.ROWS_IN_CLASSES(rows=len(training.summary.data), classes=len(labels))
    show(joined([counted, abridged(labels, 20)], ": "), gap=True)
    show()
    if training.ranking:
        _show_ranking(training)
    if training.evaluation.scores or not training.teacher:
        show_scores(training.evaluation)
    if training.teacher:
        show(training.teacher.sentence())
    show()
    if curve := training.learning_curve:
        header = [report_words.LABELLED_ROWS(), *map("{:,}".format, curve.labels)]
        show(report_words.LEARNING_CURVE())
        show_table(header, [[Message("score"), *map(figures.score, curve.scores)]])
        show(curve.verdict)
        show()
    show_classes(training.evaluation)
    show()
    if training.answered:
        each = Template("{share:.0%} at {target:.0%}")
        show(
            terminal.ANSWERED(
                shares=[each(share=s, target=t) for t, s in training.answered.items()]
            )
        )
    show_review(training.evaluation)
    show_policy(training.evaluation)
    if training.evaluation.against:
        show_against(training.evaluation.against)
    if tuned:
        from fenlei.models.settings import show_value

        words = [w for k, v in training.tuned.items() for w in ("--set", f"{k}={show_value(v)}")]
        show(terminal.REPEAT_TUNED(options=command_line(words)) if words else terminal.UNTUNED())


def _show_ranking(training: "Training") -> None:
    show(terminal.CANDIDATES())
    shown = [c for at, c in enumerate(training.ranking) if at < _MOST_CANDIDATES_SHOWN or c.share]
    rows = (
        [
            each.label,
            figures.score(each.score),
            share,
            each.note,
        ]
        for each, share in zip(shown, figures.whole_percents([c.share for c in shown]), strict=True)
    )
    header = Message("candidate"), Message("selection score"), Message("share of model"), ""
    show_table(header, rows, "<>><")
    if hidden := len(training.ranking) - len(shown):
        show(Message("  and {count:,} more", count=hidden))
    show()
