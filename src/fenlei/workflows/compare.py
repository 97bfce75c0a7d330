"""Several models and settings on the same splits, ranked, with the ties named."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fenlei.data.examples import Examples
from fenlei.data.splits import Split, Splitting
from fenlei.data.summary import DataSummary
from fenlei.evaluation.answering import aligned_examples
from fenlei.evaluation.checks.overlap import rows_to_compare_on
from fenlei.evaluation.checks.score import check_score
from fenlei.evaluation.outcomes import Outcomes, tied_with_best
from fenlei.evaluation.outer import outer_splits, usual_splitting
from fenlei.evaluation.scores import Evaluation
from fenlei.messages import FenleiError, Message, model_errors, score_notes, usage_errors
from fenlei.models.registry import CHOICES, Cost
from fenlei.runtime.progress import task
from fenlei.runtime.threads import thread_count
from fenlei.search.config import FitConfig
from fenlei.search.workers import is_spread, run_jobs
from fenlei.workflows.commands import Command, sources_of
from fenlei.workflows.results import Result, Trial, segmenter_of
from fenlei.workflows.spec import TrainSpec, as_test
from fenlei.workflows.trials import Experiment, Lineup, TrialRun, run_trial

_DRAWS_A_REPEAT = 20


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Comparison(Result):
    """The best trial's score is a selection score: being the best of several flatters it.

    `trials` are ranked by `measure`, with the failed ones last.
    """

    kind = "compare"

    trials: Sequence[Trial] = ()
    measure: str = ""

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
        return self.commands["winner"].line()

    def __repr__(self) -> str:
        ranked = (f"{each.label} {each.scores[self.measure]:.3f}" for each in self.finished)
        return f"<Comparison by {self.measure}: {'; '.join(ranked)}>"

    def to_dict(self) -> dict[str, Any]:
        data = self.summary.to_dict()
        return {
            "rows": data["rows"],
            "classes": self.evaluation.classes,
            "ranked_by": self.measure,
            "scored_by": self.evaluation.method,
            "repeats": self.repeats,
            "trials": [trial.to_dict() for trial in self.trials],
            "best": self.best.label,
            "selection_score": self.best.scores[self.measure],
            "ties": [trial.label for trial in self.ties],
            "baseline": self.evaluation.baseline,
            "command": self.command,
            "skipped": data["skipped"],
            "notes": list(self.notes),
        }


def compare(
    spec: TrainSpec, lineup: Lineup, data: Any, test: Any = None, repeats: int = 1
) -> Comparison:
    spec.check_scoring(test, repeats)
    splitting, seed, metric = spec.splitting, spec.config.seed, spec.config.metric
    data = spec.dataset(data)
    test = as_test(test, data)
    examples, summary = Examples.of(data, test), DataSummary.of(data)
    if not examples.score_weights.any():
        raise FenleiError(score_notes.NO_RANDOM_ROWS())
    truth = examples.targets
    if truth.multilabel:
        lineup = lineup.for_several_labels()
    if test is None:
        splitting = splitting or usual_splitting(examples, lineup.models)
        splits = repeated_splits(examples, splitting, seed, repeats)
    else:
        splits = [(np.arange(len(examples)), np.arange(0))]
    measure = truth.measures[0] if metric == "accuracy" else metric
    method = splitting.describe(len(splits) // repeats) if splitting else score_notes.TEST_DATA()
    scored = (
        None
        if test is None
        else aligned_examples(test, examples.classes, type(truth), examples.policy)
    )
    scored, on_copies = rows_to_compare_on(scored, examples) if scored else (None, [])
    experiment = Experiment(data, examples, splits, scored)
    trials, config, outcomes = _ranked(lineup, experiment, measure)
    evaluation = Evaluation(
        config.model,
        test or data,
        outcomes,
        method,
        int(truth.sizes().argmax()),
        known_classes=len(examples.classes),
        is_cross_validated=bool(splitting.folds),
    )

    shared = spec.options() | {"test": test and sources_of(test)[0]}
    if any(CHOICES[model].cost is not Cost.LIGHT for model in lineup.models):
        shared["threads"] = thread_count()  # A network repeats only at an equal count.
    varied = {key: list(values.values()) for key, values in lineup.varied.items()}
    again = {"model": lineup.models, "set": lineup.settings, "vary": varied, "repeats": repeats}
    winner = {"model": config.model, "set": trials[0].settings}
    commands = {
        "again": Command(
            "compare", sources_of(data), shared | again | {"device": lineup.device}, data.options
        ),
        "winner": Command("train", sources_of(data), shared | winner, data.options),
    }
    notes = [*check_score(evaluation), *on_copies]
    return Comparison(
        summary=summary,
        evaluation=evaluation,
        trials=trials,
        measure=measure,
        notes=notes + summary.notes,
        commands=commands,
        repeats=repeats,
        varied={key: list(values) for key, values in lineup.varied.items()},
        segmenter=segmenter_of(vars(config.settings)),
    )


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
    raise usage_errors.TOO_MANY_REPEATS(ways=len(drawn), splitting=splitting.describe())


def _ranked(
    lineup: Lineup, experiment: Experiment, measure: str
) -> tuple[list[Trial], FitConfig, Outcomes]:
    """The trials in order, and the best one's config and outcomes."""
    finished: list[tuple[Trial, FitConfig, Outcomes]] = []
    failed = []
    for config, results in _run(lineup, experiment):
        trial, runs = lineup.trials[config], [r for r in results if isinstance(r, TrialRun)]
        if errors := [each for each in results if isinstance(each, FenleiError)]:
            failed.append(replace(trial, error=errors[0].message))
            continue
        outcomes = Outcomes.join([each.outcomes for each in runs])
        trial = replace(
            trial,
            scores=outcomes.scores(),
            intervals=outcomes.intervals(),
            train_seconds=float(np.median([each.seconds for each in runs])),
            file_bytes=runs[0].file_bytes,
            profile=runs[0].profile,
        )
        finished.append((trial, config, outcomes))
    if not finished:
        raise model_errors.EVERY_TRIAL_FAILED(trial=failed[0].label, cause=failed[0].error)
    finished.sort(key=lambda each: (-each[0].scores[measure], -each[0].scores["macro_f1"]))
    _, config, best = finished[0]
    ties = tied_with_best([outcomes for _, _, outcomes in finished], measure)
    trials = [replace(each[0], tied=tied) for each, tied in zip(finished, ties, strict=True)]
    return trials + failed, config, best


def _run(
    lineup: Lineup, experiment: Experiment
) -> Iterator[tuple[FitConfig, list[TrialRun | FenleiError]]]:
    splits, count = len(experiment.splits), len(lineup.trials)
    if is_spread():
        jobs = [(config, number) for config in lineup.trials for number in range(splits)]
        with task(
            Message("Running the trials, {count:,} in all", count=count), len(jobs)
        ) as advance:
            results = run_jobs(run_trial, experiment, jobs, True, advance)
        for at, config in enumerate(lineup.trials):
            yield config, results[at * splits : (at + 1) * splits]
        return
    for at, (config, trial) in enumerate(lineup.trials.items(), 1):
        results = []
        title = Message("Trial {at} of {count}: {label}", at=at, count=count, label=trial.label)
        with task(title, splits):
            for number in range(splits):
                results.append(run_trial(experiment, (config, number)))
                if isinstance(results[-1], FenleiError):
                    break
        yield config, results
