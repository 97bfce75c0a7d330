"""`fenlei compare`"""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from fenlei.cli import options
from fenlei.cli.console import say_notes, show, show_json, show_table
from fenlei.cli.reporting import Reporting
from fenlei.cli.summaries import MEASURES, measure_names
from fenlei.data.options import ReadOptions
from fenlei.messages.notes import some
from fenlei.report import figures

if TYPE_CHECKING:
    from fenlei.workflows.compare import Comparison
    from fenlei.workflows.findings import Findings, Trial


def compare(
    data: options.DataFiles,
    models: Annotated[
        list[str] | None,
        Option("--model", metavar="NAME", help="Repeatable. Default: all that need no download."),
    ] = None,
    settings: options.Settings = None,
    vary: Annotated[
        list[str] | None,
        Option(metavar="KEY=V1,V2", help="Try each value. Repeat it to cross settings."),
    ] = None,
    repeats: Annotated[int, Option(metavar="N", help="Score on N different splits.")] = 1,
    test: options.Test = None,
    metric: Annotated[
        str, Option(metavar="accuracy|macro_f1", help="What to fit for and rank by.")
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
    """Score several models or settings on the same splits, and say which are tied.

    Example: fenlei compare reports.xlsx --model bayes --model linear --vary tokens=char,word
    """
    from fenlei.workflows import compare as workflow
    from fenlei.workflows.lineup import line_up

    fixed, varied = options.parse_pairs(settings), _parse_vary(vary)
    lineup = line_up(models, fixed, varied, seed, metric, device)  # Refuses what is mistyped.
    workflow.check_splitting(folds, holdout, repeats, test is not None)
    values = [value for trial in lineup.trials.values() for value in trial.settings.values()]
    inputs = options.input_paths(reading, *data, test, *values)
    reporting = reporting.checked(options.default_name(data[0], "-compare.html"), inputs, force)

    dataset, test_data = options.read_data(data, test, reading)
    with options.on_cluster(cluster):
        comparison = workflow.compare(
            dataset,
            models,
            fixed,
            vary=varied,
            repeats=repeats,
            test=test_data,
            seed=seed,
            folds=folds,
            holdout=holdout,
            metric=metric,
            device=device,
        )
    if json:
        show_json(comparison.to_dict() | reporting.to_dict())
    else:
        _show(comparison)
    say_notes(comparison.notes)
    if reporting:
        reporting.write(comparison.findings)


def _parse_vary(pairs: list[str] | None) -> dict[str, str]:
    """Values for one key add up, however many times it is given."""
    varied: dict[str, str] = {}
    for pair in pairs or ():
        for key, values in options.parse_pairs([pair], "--vary").items():
            varied[key] = f"{varied[key]},{values}" if key in varied else values
    return varied


def _show(comparison: "Comparison") -> None:
    findings, best = comparison.findings, comparison.best
    times = f", repeated on {findings.repeats} different splits" if findings.repeats > 1 else ""
    show(f"\nScores from {findings.evaluation.method}{times}, with 95% intervals")
    _show_ranking(findings)
    for trial in comparison.trials:
        if trial.error:
            show(f"\n{trial.label} failed: {trial.error}")
    show(f"\nBest by {MEASURES[findings.measure]}: {best.label}.")
    if ties := [trial.label for trial in comparison.ties]:
        show(f"Tied with it, as these rows cannot tell them apart: {some(ties, 8, '; ')}.")
    elif len(findings.finished) > 1:
        show("It is clearly ahead of every other trial.")
    if len(findings.finished) > 1:
        show(
            f"Its {best.scores[findings.measure]:.3f} is a selection score: being the best of "
            f"{len(findings.finished)} flatters it. Confirm it on new rows before you report it."
        )
    show(f"\nTo train it:\n  {comparison.command}")


def _show_ranking(findings: "Findings") -> None:
    names = measure_names(findings.evaluation.outcomes.multilabel)
    measures = [key for key in names if key in findings.trials[0].scores]

    def cells(trial: "Trial") -> list[str]:
        if trial.error:
            return [trial.label, "failed", *["-"] * (len(measures) + 3)]
        standing = "best" if trial is findings.trials[0] else "tied" if trial.tied else ""
        scores = [
            "{:.3f} ({:.3f}-{:.3f})".format(trial.scores[key], *trial.intervals[key])
            for key in measures
        ]
        costs = map(figures.rough, (trial.train_seconds, trial.texts_per_second))
        return [trial.label, standing, *scores, *costs, figures.size(trial.file_bytes)]

    header = ["trial", "", *(names[key] for key in measures), "train s", "texts/s", "file"]
    show_table(header, map(cells, findings.trials), "<<")
