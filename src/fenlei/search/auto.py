"""`auto`: try the plan's candidates on shared folds, and blend those that earn a place."""

import time
from collections.abc import Sequence
from functools import partial
from itertools import chain, islice

import numpy as np

from fenlei.data.examples import Examples
from fenlei.models.base import HeldOut
from fenlei.models.blend import blend
from fenlei.models.weights_model import WeightsModel
from fenlei.runtime.progress import task
from fenlei.runtime.threads import parallel_map, thread_count
from fenlei.scoring.promise import once_each
from fenlei.search.blending import Evidence, Mix, clearly_better
from fenlei.search.choice import Choice, Ranked, ranked
from fenlei.search.config import Request
from fenlei.search.folds import Candidate, Folds, selection_score
from fenlei.search.plan import planned, wider

_MOST_ROWS_TO_CROSS_VALIDATE = 30_000
_LEAST_IMPORTANCE = 0.02
_LEAST_ROWS_TO_DROP = 400
_MOST_EXTRAS = 5


class AutoSearch:
    def __init__(self, request: Request, data: Examples) -> None:
        self.request, self.data = request, data
        self.folds = Folds.of(data, _MOST_ROWS_TO_CROSS_VALIDATE, request.seed)
        self.plan = planned(data, request.settings)
        self.pool: list[Candidate] = []
        self.dropped: list[Ranked] = []

    def run(self, deadline: float | None) -> Choice:
        settings = self.request.settings.changed()
        if not self.folds:  # One group of rows: nothing can be held out.
            return Choice(self.plan[0].fitted(self.data, self.request.seed), None, settings)
        if deadline is None and not self.request.settings.candidates:
            self._try_plan()
        else:
            settings["candidates"] = self._try_in_turn(deadline)
        self.folds.forget()
        with task("Blending"):
            mix, held_out = self._blend()
            members = np.flatnonzero(mix.importance).tolist()
        with task("Fitting the blend on all rows"):
            chosen = [self.pool[member] for member in members]
            for candidate in chosen:
                candidate.model.prepare(self.data)
            models = parallel_map(lambda each: each.fitted(self.data, self.request.seed), chosen)
            model = blend(models, mix.shares[members].tolist(), mix.bias)
        entries = [self._rank(*pair) for pair in zip(self.pool, mix.importance, strict=True)]
        if len(members) > 1:
            entries.append(Ranked(f"blend of {len(members)}", self._score(held_out.scores), 1.0))
        return Choice(model, held_out, settings, ranked(entries + self.dropped))

    def _try_plan(self) -> None:
        """Try all on one fold, drop those of no use there, and go on with the rest."""
        self.pool = list(self.plan)
        with task("Trying candidates", len(self.folds)) as advance:
            self.folds.try_out(self.pool, 1)
            advance(1)
            if len(self.folds) > 1 and len(self.folds.rows(1)) >= _LEAST_ROWS_TO_DROP:
                importance = self._evidence(1).mix(range(len(self.pool))).importance
                best = max(self._score(each.scores) for each in self.pool)
                for candidate, share in zip(self.plan, importance, strict=True):
                    if (
                        share < _LEAST_IMPORTANCE / 4
                        and self._score(candidate.scores) < best - 0.02
                    ):
                        self._drop(candidate, "dropped after one fold")
            self.folds.try_out(self.pool)
            advance(len(self.folds) - 1)

    def _try_in_turn(self, deadline: float | None) -> int:
        """Go through the plan and beyond while there is time; returns how many were tried."""
        request = self.request
        endless = chain(self.plan, wider(self.data, request.settings, request.seed))
        queue = islice(endless, request.settings.candidates)
        tried, slowest = 0, 0.0
        with task("Trying candidates", deadline and deadline - time.monotonic()) as advance:
            while batch := list(islice(queue, self.folds.candidates_at_once())):
                started = time.monotonic()
                if tried and deadline and started + slowest / 2 + self._time_to_finish() > deadline:
                    break
                self.folds.try_out(batch)
                for candidate in batch:
                    self._admit(candidate)
                tried += len(batch)
                slowest = max(0.8 * slowest, time.monotonic() - started)
                advance(time.monotonic() - started)
        return tried

    def _admit(self, candidate: Candidate) -> None:
        """Of the candidates beyond the plan, only the best few stay in the pool."""
        self.pool.append(candidate)
        extras = [each for each in self.pool if each not in self.plan]
        if extras:
            self.folds.forget()
        if len(extras) > _MOST_EXTRAS:
            self._drop(min(extras, key=lambda each: self._score(each.scores)), "outdone")

    def _time_to_finish(self) -> float:
        """Seconds that blending and refitting should take."""
        refit = sum(each.fit_seconds for each in self.pool) * 1.25
        # A trial among other folds had one thread, and refits run side by side too.
        refit /= thread_count() if len(self.folds) > 1 else 1
        cells = len(self.folds.rows()) * min(len(self.data.classes), 20)
        return refit + 0.1 + 2e-6 * cells

    def _evidence(self, folds: int | None = None) -> Evidence:
        rows = self.folds.rows(folds)
        weights = once_each(self.data.groups[rows]) * self.folds.learnable(folds)
        priors = np.array([each.prior for each in self.pool])
        return Evidence(
            [each.scores for each in self.pool], priors, self.data.members()[rows], weights
        )

    def _blend(self) -> tuple[Mix, HeldOut]:
        """The blend for all rows, and scores for each half from a blend chosen on the other.

        Scores from the blend's own rows would flatter it, and the promise rests on them.
        """
        evidence, rows = self._evidence(), self.folds.rows()
        odd = self.data.groups[rows] % 2 == 1
        whole, on_even, on_odd = parallel_map(partial(self._choose, evidence), (True, ~odd, odd))
        scores = [each.scores for each in self.pool]
        blended = np.empty_like(scores[0])
        blended[odd], blended[~odd] = on_even.apply(scores, odd), on_odd.apply(scores, ~odd)
        return whole, HeldOut(rows, blended)

    def _choose(self, evidence: Evidence, counted: np.ndarray | bool) -> Mix:
        """The best blend on these rows, less each extra pass over the text that does not pay."""
        members = list(range(len(self.pool)))
        mix = evidence.mix(members, counted)
        for family in self._families(members, mix)[:-1]:
            others = [member for member in members if member not in family]
            without = evidence.mix(others, counted)
            if not clearly_better(mix, without):
                members, mix = others, without
        return mix.without_least(_LEAST_IMPORTANCE)

    def _families(self, members: Sequence[int], mix: Mix) -> list[list[int]]:
        """Members that would fold into one model, the least important family first."""
        families: dict[object, list[int]] = {}
        for member in members:
            model = self.pool[member].model
            key = model.feature_set(self.data) if isinstance(model, WeightsModel) else member
            families.setdefault(key, []).append(member)
        return sorted(families.values(), key=lambda family: mix.importance[family].sum())

    def _score(self, scores: np.ndarray) -> float:
        rows = self.folds.rows()[: len(scores)]
        return selection_score(self.data, rows, scores, self.request.metric)

    def _rank(self, candidate: Candidate, share: float, note: str = "") -> Ranked:
        return Ranked(candidate.label, self._score(candidate.scores), float(share), note)

    def _drop(self, candidate: Candidate, why: str) -> None:
        self.pool.remove(candidate)
        self.dropped.append(self._rank(candidate, 0, why))
