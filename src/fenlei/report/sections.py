"""From a result to what the template shows: its charts, tables and phrases."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from fenlei.data.dataset import skipped_notes
from fenlei.messages import report_words
from fenlei.messages.measures import measure_names, worth_showing
from fenlei.messages.message import Finding, Topic
from fenlei.messages.principles import PRINCIPLES
from fenlei.report import charts
from fenlei.report.drawing import Chart, drawing
from fenlei.report.figures import whole_percents
from fenlei.report.mistakes import confused_pairs, each_row_once, mistaken, worst_mistakes
from fenlei.report.policy_tables import policy_tables
from fenlei.report.terms import telling_terms
from fenlei.report.verdict import Verdict, missed_target
from fenlei.report.wording import Wording
from fenlei.text.identifiers import masked
from fenlei.text.names import Names
from fenlei.workflows.commands import last_name, without_folders
from fenlei.workflows.results import Result, Trial

_PLACES = {Topic.SCORE: "verdict", Topic.REVIEW: "review", Topic.POLICY: "policy"}
_SEGMENTED_TEXTS, _SEGMENTED_CHARACTERS = 4, 120


@dataclass(frozen=True)
class Sections:
    result: Result
    say: Wording
    quote: bool
    model_file: str

    def context(self) -> dict[str, Any]:
        result, once = self.result, each_row_once(self.result.evaluation)
        data, multilabel = result.summary.data, once.outcomes.truth.multilabel
        terms = telling_terms(data, result.segmenter, with_names=self.quote)
        ranking = getattr(result, "ranking", [])
        model_file = last_name(self.model_file) or None
        return {
            "result": result,
            "sources": [last_name(each, result.sources) for each in data.sources],
            "verdict": None if result.kind == "compare" else Verdict.of(result, model_file),
            "is_cross_validated": result.evaluation.is_cross_validated,
            "candidates": list(
                zip(ranking, whole_percents([c.share for c in ranking]), strict=True)
            ),
            "curve": getattr(result, "learning_curve", None),
            "data": data,
            "evaluation": result.evaluation,
            "once": once,
            "best": result.trials[0],
            "multilabel": multilabel,
            "measures": self._measures(),
            "method": result.method,
            "notes": self._notes_by_place(terms.names),
            "lengths": result.summary.to_dict()["lengths"],
            "skipped": self._skipped(),
            "charts": self.charts,
            "vary_charts": [c for name, c in self.charts.items() if name.startswith("vary-")],
            "per_class": sorted(
                once.per_class, key=lambda each: (not each.rows, each.f1, -each.rows)
            ),
            "pairs": confused_pairs(once),
            "policy": [
                table._replace(header=list(map(self.say.title, table.header)))
                for table in policy_tables(once)
            ],
            "answered": once.answered,
            "missed_target": self.say(missed_target(result.evaluation) or ""),
            "terms": [
                (label, terms.by_class[label])
                for label in result.summary.labels
                if label in terms.by_class
            ],
            "term_rows": terms.rows,
            "mistakes": worst_mistakes(once, self.quote, result.classifier),
            "mistake_count": len(mistaken(once)),
            "models": self._best_of_each_model(),
            "principles": PRINCIPLES,
            "segmented": self._segmented() if self.quote else [],
        }

    @cached_property
    def charts(self) -> dict[str, Chart]:
        result, say = self.result, self.say
        once, trials = each_row_once(result.evaluation), result.finished
        measure, title = result.measure, self._measures()[result.measure]
        with drawing():
            drawn: list[Chart | None] = [charts.lengths_chart(result.summary.lengths, say)]
            if len(trials) > 1:
                drawn.append(charts.ranking_chart(trials, measure, title, say))
            for key, values in result.varied.items():
                drawn.append(charts.vary_chart(trials, key, values, measure, title, say))
            if once.scores and not once.outcomes.truth.multilabel:
                drawn += [charts.confusion_chart(once, say), charts.rows_chart(once, say)]
            if once.scores and result.kind != "compare":  # Its trials skip calibration.
                drawn.append(charts.reliability_chart(once, say))
            if curve := getattr(result, "learning_curve", None):
                drawn.append(charts.learning_chart(curve.labels, curve.scores, say))
            for trial in self._best_of_each_model():
                curves = trial.profile.description.curves if trial.profile else {}
                drawn.append(charts.curves_chart(trial.model, curves, say))
        return {chart.name: chart for chart in drawn if chart}

    def shareable(self, text: object) -> str:
        return masked(without_folders(self.say(text), self.result.sources))

    def _measures(self) -> dict[str, str]:
        names = measure_names(worth_showing(self.result.evaluation.outcomes.truth.measures))
        return {measure: self.say.title(name) for measure, name in names.items()}

    def _notes_by_place(self, names: Names) -> dict[str, list[str]]:
        places: dict[str, list[str]] = {place: [] for place in (*_PLACES.values(), "data")}
        for note in self.result.notes:
            place = _PLACES.get(note.topic, "data") if isinstance(note, Finding) else "data"
            places[place].append(self.shareable(self._nameless(note, names)))
        return places

    def _nameless(self, note: str, names: Names) -> str:
        """A shortcut is a part of the texts, and is often who signed them."""
        found, evaluation = getattr(self.result, "shortcut", None), self.result.evaluation
        if self.quote or not found or note != found.note(evaluation):
            return note
        example, pattern = map(names.hidden, (found.example, found.pattern))
        return replace(found, example=example, pattern=pattern).note(evaluation)

    def _skipped(self) -> list[str]:
        data, scored = self.result.summary.data, self.result.evaluation.data
        notes = skipped_notes(data.skipped, 50)
        if scored is not data:
            notes += [report_words.IN_TEST(reason=n) for n in skipped_notes(scored.skipped, 50)]
        return list(map(self.shareable, notes))

    def _best_of_each_model(self) -> list[Trial]:
        best: dict[str, Trial] = {}
        for trial in self.result.finished:
            best.setdefault(trial.model, trial)
        return list(best.values())

    def _segmented(self) -> list[tuple[int | str, list[str]]]:
        data, segmenter = self.result.summary.data, self.result.segmenter
        normalise = segmenter.scripts.normalise
        spread = range(0, len(data), -(-len(data) // _SEGMENTED_TEXTS))
        return [
            (
                data.rows[at],
                segmenter.words(normalise(masked(data.texts[at])[:_SEGMENTED_CHARACTERS])),
            )
            for at in spread
        ]
