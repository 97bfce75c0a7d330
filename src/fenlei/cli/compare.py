"""`fenlei compare`"""

from typing import TYPE_CHECKING

from fenlei.cli import options
from fenlei.cli.console import say_notes, show, show_json, show_table
from fenlei.cli.options import Reading, Running, Searching, default_name
from fenlei.cli.reporting import Reporting
from fenlei.messages import Message, abridged, report_words, terminal
from fenlei.messages.measures import measure_names, worth_showing
from fenlei.report import figures

if TYPE_CHECKING:
    from fenlei.workflows.compare import Comparison
    from fenlei.workflows.results import Trial


def compare(
    data: list[str],
    search: Searching,
    running: Running,
    reporting: Reporting,
    reading: Reading,
    models: list[str] | None = None,
    vary: list[str] | None = None,
    repeats: int = 1,
) -> None:
    from fenlei.workflows import compare as workflow
    from fenlei.workflows.trials import line_up

    fixed, varied = options.parse_pairs(search.settings), _parse_vary(vary)
    spec = search.spec(metric=search.metric)
    spec.check_scoring(search.test, repeats)
    lineup = line_up(spec, models, fixed, varied, search.device)
    values = [value for trial in lineup.trials.values() for value in trial.settings.values()]
    inputs = reading.inputs(*data, search.test, *values)
    reporting = reporting.checked(default_name(data[0], "-compare.html"), inputs, running.force)

    dataset = reading.read(data)
    test = search.read_test(reading, dataset)
    with options.on_cluster(search.cluster):
        comparison = workflow.compare(spec, lineup, dataset, test, repeats)
    if running.json:
        show_json(comparison.to_dict() | reporting.to_dict())
    else:
        _show(comparison)
    say_notes(comparison.notes)
    if reporting:
        reporting.write(comparison)


def _parse_vary(pairs: list[str] | None) -> dict[str, str]:
    """Values for one key add up, however many times it is given."""
    varied: dict[str, str] = {}
    for pair in pairs or ():
        for key, values in options.parse_pairs([pair], "--vary").items():
            varied[key] = f"{varied[key]},{values}" if key in varied else values
    return varied


def _show(comparison: "Comparison") -> None:
    best = comparison.best
    names, finished = measure_names(worth_showing(best.scores)), len(comparison.finished)
    show(terminal.COMPARED_ON(method=comparison.method), gap=True)
    costs = Message("train s"), Message("texts/s"), Message("file")
    rows = (_cells(trial, trial is best, list(names)) for trial in comparison.trials)
    show_table([Message("trial"), "", *names.values(), *costs], rows, "<<")
    for trial in comparison.trials[finished:]:
        show(report_words.FAILED(trial=trial.label, error=trial.error), gap=True)
    show(terminal.BEST(measure=names[comparison.measure], trial=best.label), gap=True)
    if finished > 1:
        ties = abridged([trial.label for trial in comparison.ties], 8, "; ")
        show(terminal.TIED(trials=ties) if ties else terminal.CLEARLY_AHEAD())
        show(terminal.SELECTION_SCORE(score=best.scores[comparison.measure], trials=finished))
    show(terminal.TO_TRAIN(command=comparison.command), gap=True)


def _cells(trial: "Trial", is_best: bool, measures: list[str]) -> list[str]:
    if trial.error:
        return [trial.label, Message("failed"), *["-"] * (len(measures) + 3)]
    standing = Message("best") if is_best else Message("tied") if trial.tied else ""
    scores = (
        "{:.3f} ({:.3f}-{:.3f})".format(trial.scores[m], *trial.intervals[m]) for m in measures
    )
    costs = map(figures.rough, (trial.train_seconds, trial.texts_per_second))
    return [trial.label, standing, *scores, *costs, figures.size(trial.file_bytes)]
