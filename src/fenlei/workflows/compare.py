"""Several models and settings on the same splits, ranked, with the ties named."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from fenlei.data.copies import text_hashes
from fenlei.data.dataset import Dataset
from fenlei.data.examples import Examples
from fenlei.data.splits import Split, Splitting
from fenlei.data.summary import DataSummary
from fenlei.messages import model_errors, usage_errors
from fenlei.messages.notes import Note, some
from fenlei.runtime.progress import task
from fenlei.scoring.evaluation import Evaluation, Scored
from fenlei.search.config import Request
from fenlei.search.workers import is_spread, run_trials
from fenlei.text.codes import encode
from fenlei.workflows.attempt import Attempt, Bench, attempt
from fenlei.workflows.commands import Command, sources_of
from fenlei.workflows.evaluate import as_dataset, with_notes
from fenlei.workflows.findings import Findings, Trial, segmenter_of
from fenlei.workflows.holding_out import examples_of, outer_splits, usual_splitting
from fenlei.workflows.lineup import Lineup, line_up

_DRAWS_A_REPEAT = 20


@dataclass(frozen=True, eq=False)
class Comparison:
    """The best trial's score is a selection score: being the best of several flatters it."""

    findings: Findings

    @property
    def trials(self) -> Sequence[Trial]:
        """The best first, and the failed ones last."""
        return self.findings.trials

    @property
    def best(self) -> Trial:
        return self.trials[0]

    @property
    def ties(self) -> list[Trial]:
        """The other trials that the best does not clearly beat, by a paired bootstrap."""
        return [trial for trial in self.trials[1:] if trial.tied]

    @property
    def command(self) -> str:
        """The `fenlei train` command for the best trial."""
        return self.findings.commands["winner"].line()

    @property
    def notes(self) -> Sequence[Note]:
        return self.findings.notes

    def to_dict(self) -> dict[str, Any]:
        findings = self.findings
        data = findings.summary.to_dict()
        return {
            "rows": data["rows"],
            "classes": findings.evaluation.classes,
            "ranked_by": findings.measure,
            "scored_by": findings.evaluation.method,
            "repeats": findings.repeats,
            "trials": [trial.to_dict() for trial in self.trials],
            "best": self.best.label,
            "selection_score": self.best.scores[findings.measure],
            "ties": [trial.label for trial in self.ties],
            "baseline": findings.evaluation.baseline,
            "command": self.command,
            "skipped": data["skipped"],
            "notes": list(map(str, self.notes)),
        }

    def save_report(self, path: str | os.PathLike[str], **options: Any) -> None:
        """Write the HTML report; the options are `language`, `quote` and `charts`."""
        from fenlei.report.page import save_report

        save_report(self.findings, path, **options)


def compare(
    data: Any,
    models: str | Sequence[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    vary: Mapping[str, Any] | None = None,
    repeats: int = 1,
    test: Any = None,
    seed: int = 0,
    folds: int | None = None,
    holdout: float | None = None,
    metric: str = "accuracy",
    device: str | None = None,
) -> Comparison:
    """Score the models on the same splits of a Dataset, or of anything that `read` takes.

    `models` are by default all that are installed and need no download. `vary` maps settings to
    lists of values, which are crossed; like `settings`, each goes to the models that have it.
    """
    lineup = line_up(models, settings, vary, seed, metric, device)
    splitting = check_splitting(folds, holdout, repeats, test is not None)
    data = as_dataset(data)
    test = None if test is None else as_dataset(test, trained_columns=data.text_columns)
    examples, summary = examples_of(data), DataSummary.of(data)
    if examples.multilabel and not models:
        lineup = line_up(models, settings, vary, seed, metric, device, multilabel=True)
    if test is None:
        splitting = splitting or usual_splitting(examples, lineup.models)
        splits = repeated_splits(examples, splitting, seed, repeats)
    else:
        splits = [(np.arange(len(examples)), np.arange(0))]
    measure = "precision_at_1" if examples.multilabel and metric == "accuracy" else metric
    method = str(splitting) if splitting else "the test data"
    bench = Bench(data, examples, splits, test)
    trials, request, evaluation = _ranked(lineup, bench, method, measure)

    shared = {"test": test and sources_of(test)[0], "folds": folds, "holdout": holdout}
    shared |= {"metric": metric, "seed": seed}
    varied = {key: list(values.values()) for key, values in lineup.varied.items()}
    again = {"model": lineup.models, "set": settings, "vary": varied, "repeats": repeats}
    winner = {"model": request.model, "set": trials[0].settings}
    commands = {
        "again": Command(
            "compare", sources_of(data), again | shared | {"device": device}, data.options
        ),
        "winner": Command("train", sources_of(data), winner | shared, data.options),
    }
    on_test = [] if test is None else _test_notes(examples, evaluation)
    notes = [*with_notes(evaluation, on_test).notes, *summary.notes]
    return Comparison(
        Findings(
            "compare",
            summary,
            evaluation,
            trials,
            measure,
            notes,
            commands,
            splitting or None,
            repeats,
            {key: list(values) for key, values in lineup.varied.items()},
            segmenter=segmenter_of(vars(request.settings)),
        )
    )


def check_splitting(
    folds: int | None, holdout: float | None, repeats: int, has_test: bool
) -> Splitting:
    splitting = Splitting(folds, holdout)
    if not (isinstance(repeats, Integral) and repeats >= 1):
        raise usage_errors.BAD_REPEATS(repeats=repeats)
    if has_test and (splitting or repeats > 1):
        raise usage_errors.TEST_AND_SPLITS()
    return splitting


def repeated_splits(
    examples: Examples, splitting: Splitting, seed: int, repeats: int
) -> list[Split]:
    """The splits of every repeat, no two repeats alike. The first are those that `train` uses."""
    later = np.random.default_rng(seed).integers(2**31, size=_DRAWS_A_REPEAT * repeats)
    drawn: dict[frozenset[bytes], list[Split]] = {}
    for own_seed in [seed, *later.tolist()]:
        splits = outer_splits(examples, splitting, own_seed)
        drawn.setdefault(frozenset(scored.tobytes() for _, scored in splits), splits)
        if len(drawn) == repeats:
            return [split for splits in drawn.values() for split in splits]
    raise usage_errors.TOO_MANY_REPEATS(ways=len(drawn), splitting=splitting)


def _ranked(
    lineup: Lineup, bench: Bench, method: str, measure: str
) -> tuple[list[Trial], Request, Evaluation]:
    """The trials in order, and the best one's request and evaluation."""
    finished: list[tuple[Trial, Request, Evaluation]] = []
    failed = []
    for request, results in _run(lineup, bench):
        trial = lineup.trials[request]
        attempts = [each for each in results if isinstance(each, Attempt)]
        if errors := [each for each in results if isinstance(each, str)]:
            failed.append(replace(trial, error=errors[0]))
            continue
        evaluation = _pooled(trial.model, attempts, bench, method)
        trial = replace(
            trial,
            scores=evaluation.scores,
            intervals=evaluation.intervals,
            train_seconds=float(np.median([each.seconds for each in attempts])),
            file_bytes=attempts[0].file_bytes,
            profile=attempts[0].profile,
        )
        finished.append((trial, request, evaluation))
    if not finished:
        raise model_errors.EVERY_TRIAL_FAILED(trial=failed[0].label, cause=failed[0].error)
    finished.sort(key=lambda each: (-each[0].scores[measure], -each[0].scores["macro_f1"]))
    _, request, best = finished[0]
    trials = [
        replace(trial, tied=not best.outcomes.clearly_beats(own.outcomes, measure))
        for trial, _, own in finished
    ]
    return trials + failed, request, best


def _run(lineup: Lineup, bench: Bench) -> Iterator[tuple[Request, list[Attempt | str]]]:
    splits, count = len(bench.splits), len(lineup.trials)
    if is_spread():
        jobs = [(request, number) for request in lineup.trials for number in range(splits)]
        with task(f"Running {count:,} trials"):
            results = run_trials(attempt, bench, jobs, serial=True)
        for at, request in enumerate(lineup.trials):
            yield request, results[at * splits : (at + 1) * splits]
        return
    for at, (request, trial) in enumerate(lineup.trials.items(), 1):
        results = []
        with task(f"Trial {at} of {count}: {trial.label}", splits) as advance:
            for number in range(splits):
                results += run_trials(attempt, bench, [(request, number)], serial=True)
                advance(1)
                if isinstance(results[-1], str):
                    break
        yield request, results


def _pooled(model: str, attempts: list[Attempt], bench: Bench, method: str) -> Evaluation:
    data: Dataset = bench.data if bench.test is None else bench.test
    return Evaluation(
        model,
        data,
        attempts[0].classes,
        Scored.join([each.scored for each in attempts]),
        method,
        int(bench.examples.class_sizes().argmax()),
        weighted=bench.test is not None and data.weights is not None,
    )


def _test_notes(examples: Examples, evaluation: Evaluation) -> list[Note]:
    notes = []
    test = text_hashes(encode(evaluation.data.texts))
    if copies := int(np.isin(test, text_hashes(examples.texts.codes)).sum()):
        notes.append(Note("test_copies", copies=copies, rows=len(test)))
    if unseen := evaluation.classes[len(examples.classes) :]:
        notes.append(Note("unseen_labels", classes=some(unseen)))
    return notes
