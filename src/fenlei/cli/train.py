"""`fenlei train`"""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from fenlei.cli import options
from fenlei.cli.console import command_line, say, say_notes, show, show_json, show_table
from fenlei.cli.reporting import Reporting
from fenlei.cli.summaries import show_classes, show_review, show_scores
from fenlei.data.options import ReadOptions
from fenlei.messages.notes import some

if TYPE_CHECKING:
    from fenlei.workflows.train import Training

_MOST_CANDIDATES_SHOWN = 15


def train(
    data: options.DataFiles,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="M.fenlei", help="The model file to write.")
    ] = None,
    model: options.ModelName = "auto",
    settings: options.Settings = None,
    test: options.Test = None,
    budget: Annotated[
        float | None, Option(metavar="SECONDS", help="Search for this long, scoring included.")
    ] = None,
    metric: Annotated[
        str, Option(metavar="accuracy|macro_f1", help="What to choose the model by.")
    ] = "accuracy",
    seed: options.Seed = 0,
    folds: options.Folds = None,
    holdout: options.Holdout = None,
    device: options.Device = None,
    cluster: options.Cluster = None,
    force: options.Force = False,
    json: options.Json = False,
    *,
    reporting: Reporting,
    reading: ReadOptions,
    threads: None,
) -> None:
    """Fit the best model for labelled texts, score it honestly, and save it.

    Example: fenlei train reports.xlsx -o reports.fenlei
    """
    started = time.monotonic()
    from fenlei.search.config import Request, with_device
    from fenlei.workflows import train as workflow

    given = with_device(model, options.parse_pairs(settings), device)
    Request.of(model, given, budget, seed, metric)  # A mistyped setting is refused before any work.
    inputs = options.input_paths(reading, *data, test, *given.values())
    output = options.choose_output(output, data[0], ".fenlei", inputs, force)
    reporting = reporting.checked(output.with_suffix(".html"), inputs, force, output)
    reserved = reporting.reserve_seconds() if budget else 0

    dataset, test_data = options.read_data(data, test, reading)
    with options.on_cluster(cluster):
        training = workflow.train(
            dataset,
            model,
            given,
            test=test_data,
            budget=budget and max(budget - reserved - (time.monotonic() - started), 0.01),
            metric=metric,
            seed=seed,
            folds=folds,
            holdout=holdout,
        )
    training.classifier.save(output)
    if json:
        show_json(training.to_dict() | {"output": str(output)} | reporting.to_dict())
    else:
        _show(training, tuned=budget is not None)
    say_notes(training.notes)
    say(f"Saved {output} ({output.stat().st_size / 1e6:.2f} MB).")
    if reporting:
        reporting.write(training.findings())


def _show(training: "Training", tuned: bool) -> None:
    labels = [f"{label} ({count:,})" for label, count in training.summary.labels.items()]
    show(f"\n{len(training.summary.data):,} rows in {len(labels):,} classes: {some(labels, 20)}\n")
    if training.ranking:
        _show_ranking(training)
    show_scores(training.evaluation)
    if training.test_copies and (without := training.without_copies):
        show(f"\nWithout the {training.test_copies:,} copies of training rows:")
        show_scores(without)
    show()
    show_classes(training.evaluation)
    show()
    if training.answered:
        shares = (f"{share:.0%} at {target:.0%}" for target, share in training.answered.items())
        show(f"Share answered without review, by target accuracy: {', '.join(shares)}.")
    show_review(training.evaluation)
    if tuned:
        from fenlei.models.settings import show_value

        words = [w for k, v in training.tuned.items() for w in ("--set", f"{k}={show_value(v)}")]
        show(f"To repeat this model, replace --budget with: {command_line(words) or 'nothing'}")


def _show_ranking(training: "Training") -> None:
    show("Candidates by selection score (it flatters the best, so it is not the model's score)")
    shown = [
        each
        for at, each in enumerate(training.ranking)
        if at < _MOST_CANDIDATES_SHOWN or each.share
    ]
    show_table(
        ["candidate", "selection score", "share of model", ""],
        (
            [
                each.label,
                "-" if each.score is None else f"{each.score:.3f}",
                f"{each.share:.0%}" if each.share else "-",
                each.note,
            ]
            for each in shown
        ),
        "<>><",
    )
    if hidden := len(training.ranking) - len(shown):
        show(f"  and {hidden:,} more")
    show()
