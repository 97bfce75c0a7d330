"""`auto`: try the plan's candidates on shared folds, and blend those that earn a place."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice

import numpy as np
from scipy.optimize import minimize

from fenlei.calibration.selective import group_weights
from fenlei.data.examples import Examples
from fenlei.messages import Message
from fenlei.models.base import HeldOut
from fenlei.models.blend import blend
from fenlei.models.linear import WeightsModel
from fenlei.models.registry import Cost, cost_of
from fenlei.runtime.clock import Deadline, work_seconds
from fenlei.runtime.progress import task
from fenlei.runtime.threads import parallel_map, thread_count
from fenlei.search.config import FitConfig
from fenlei.search.folds import Candidate, Fitted, Folds, Knows
from fenlei.search.plan import wider
from fenlei.search.settings import AutoSettings

_CONTENDERS = 20
_PRIOR_PULL = 2.0
_SCALE_PULL = 0.3
_USUAL_SCALE = 3.0
_BIAS_PULL = 3.0
# Below this the held-out rows show no signal, and a bias fitted to them would drown the members.
_LEAST_SCALE = 1.5

_MOST_ROWS_TO_CROSS_VALIDATE = 30_000
_LEAST_IMPORTANCE = 0.02
_LEAST_ROWS_TO_DROP = 400
_MOST_EXTRAS = 5


# Finding a blend's shares from its members' held-out scores.


@dataclass(frozen=True)
class Mix:
    """`shares` and `bias` apply to the members' own scores; `importance` sums to 1."""

    shares: np.ndarray
    bias: np.ndarray
    importance: np.ndarray
    row_losses: np.ndarray

    def without_least(self, least: float) -> "Mix":
        """Members of less importance lose their share, so that they need no refitting."""
        kept = self.importance >= min(least, self.importance.max())
        scale = kept / self.importance[kept].sum()
        return Mix(self.shares * scale, self.bias, self.importance * scale, self.row_losses)

    def apply(self, scores: Sequence[np.ndarray], rows: np.ndarray | slice) -> np.ndarray:
        parts = (
            np.float32(share) * each[rows] for share, each in zip(self.shares, scores, strict=True)
        )
        return sum(parts, self.bias.astype(np.float32))


class Evidence:
    """Members' scores on one scale, cut down to the classes in contention for each row.

    The loss is 2 (1 - sqrt(p)), p being the probability of a true class. Log loss would let the few
    hopeless rows pull the shares away from what gets most rows right.
    """

    def __init__(
        self,
        scores: Sequence[np.ndarray],
        priors: np.ndarray,
        truth: np.ndarray,
        weights: np.ndarray,
    ) -> None:
        self.classes = truth.shape[1]
        self.priors, self.weights = priors, weights.astype(np.float32)
        spreads = np.array([np.sqrt(each.var(axis=1).mean()) for each in scores])
        self.scales = np.divide(1, spreads, out=np.zeros(len(scores)), where=spreads > 1e-6)
        self.contenders = np.broadcast_to(np.arange(self.classes), truth.shape)
        if self.classes > _CONTENDERS:
            rough = Mix(priors * self.scales, np.zeros(1), priors, weights).apply(
                scores, slice(None)
            )
            self.contenders = np.argpartition(-rough, _CONTENDERS, axis=1)[:, :_CONTENDERS]
        self.truth = np.take_along_axis(truth, self.contenders, axis=1)
        self.scores = np.stack([np.take_along_axis(s, self.contenders, axis=1) for s in scores])
        self.scores *= self.scales.astype(np.float32)[:, None, None]

    def mix(self, members: Sequence[int], counted: np.ndarray | bool = True) -> Mix:
        """The best blend of these members, on the rows that are `counted`; others get no share."""
        scores = self.scores[list(members)].reshape(len(members), -1)
        prior = self.priors[list(members)] / self.priors[list(members)].sum()
        weights = (self.weights * counted).astype(np.float32)
        rows = max(float(weights.sum()), 1.0)

        def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            shares, bias = point[: len(members)], point[len(members) :]
            losses, slopes = self._losses(scores, shares, bias)
            slopes *= weights[:, None]
            stray, excess = shares - prior * shares.sum(), shares.sum() - _USUAL_SCALE
            pulls = _PRIOR_PULL * stray @ stray + _SCALE_PULL * excess**2 + _BIAS_PULL * bias @ bias
            gradient = np.concatenate(
                [
                    scores @ slopes.ravel()
                    + 2 * _PRIOR_PULL * (stray - stray @ prior)
                    + 2 * _SCALE_PULL * excess,
                    np.bincount(self.contenders.ravel(), slopes.ravel(), self.classes)
                    + 2 * _BIAS_PULL * bias,
                ]
            )
            return (float(losses @ weights) + pulls) / rows, gradient / rows

        start = np.concatenate([_USUAL_SCALE * prior, np.zeros(self.classes)])
        bounds = [(1e-4, None)] * len(members) + [(None, None)] * self.classes
        limits = {"maxiter": 25, "ftol": 1e-6}
        best = minimize(objective, start, jac=True, bounds=bounds, options=limits).x
        if best[: len(members)].sum() < _LEAST_SCALE:
            best = start
        shares, bias = best[: len(members)], best[len(members) :]
        importance = np.zeros(len(self.priors))
        importance[list(members)] = shares / shares.sum()
        losses = self._losses(scores, shares, bias)[0] * weights
        return Mix(importance * self.scales, bias / shares.sum(), importance, losses)

    def _losses(
        self, scores: np.ndarray, shares: np.ndarray, bias: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each row's loss, and its slope against each contender's score."""
        logits = (shares.astype(np.float32) @ scores).reshape(self.truth.shape)
        logits += bias.astype(np.float32)[self.contenders]
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        odds /= odds.sum(axis=1, keepdims=True)
        true_odds = odds * self.truth
        right = true_odds.sum(axis=1, keepdims=True) + 1e-12
        return 2 * (1 - np.sqrt(right[:, 0])), np.sqrt(right) * (odds - true_odds / right)


def better(mix: Mix, other: Mix) -> bool:
    return bool(mix.row_losses.sum() < other.row_losses.sum())


def clearly_better(mix: Mix, other: Mix) -> bool:
    """Whether `mix` has a lower loss by more than one standard error of the difference."""
    gains = other.row_losses - mix.row_losses
    return bool(gains.sum() > gains.std() * np.sqrt(len(gains)))


class AutoSearch:
    def __init__(
        self, config: FitConfig, settings: AutoSettings, data: Examples, plan: list[Candidate]
    ) -> None:
        self.seed, self.settings, self.data = config.seed, settings, data
        most_rows = config.most_to_cross_validate(_MOST_ROWS_TO_CROSS_VALIDATE)
        self.folds = Folds.of(data, most_rows, config.seed, config.metric)
        self.plan = plan
        self.pool: list[Candidate] = []
        self.dropped: list[Candidate] = []
        self._trying = self.folds.share_of_work

    def run(self, deadline: Deadline | None) -> Fitted:
        settings = self.settings.changed()
        if not self.folds:  # One group of rows: nothing can be held out.
            return Fitted(self.plan[0].fitted(self.data, self.seed), None, settings)
        if deadline is None and not self.settings.candidates:
            self._try_plan()
        else:
            settings["candidates"] = self._try_in_turn(deadline)
        self.folds.forget()
        with task(Message("Blending")):
            mix, held_out = self._blend()
            members = np.flatnonzero(mix.importance).tolist()
        with task(
            Message("Fitting the blend on all rows"), len(members), 1 - self._trying
        ) as advance:
            chosen = [self.pool[member] for member in members]
            for candidate in chosen:
                candidate.model.prepare(self.data)
            models = parallel_map(lambda each: each.fitted(self.data, self.seed), chosen, advance)
            model = blend(models, mix.shares[members].tolist(), mix.bias)
        for candidate, share, factor in zip(self.pool, mix.importance, mix.shares, strict=True):
            candidate.share, candidate.factor = float(share), float(factor)
        if len(members) > 1:
            label = Message("blend of {count}", count=len(members))
            score = self.folds.score(held_out.scores)
            self.pool.append(Candidate(label, model, score=score))
        effort = {"candidates": settings["candidates"]} if "candidates" in settings else {}
        return Fitted(model, held_out, settings, self.pool + self.dropped, effort)

    def _try_plan(self) -> None:
        """Try all on one fold, drop those of no use there, and go on with the rest."""
        self.pool = list(self.plan)
        with task(Message("Trying candidates"), len(self.folds), self._trying):
            self.folds.try_out(self.pool, 1, worth=1)
            if len(self.folds) > 1 and len(self.folds.rows(1)) >= _LEAST_ROWS_TO_DROP:
                importance = self._evidence(1).mix(range(len(self.pool))).importance
                best = max(each.score or 0 for each in self.pool)
                for candidate, share in zip(self.plan, importance, strict=True):
                    if share < _LEAST_IMPORTANCE / 4 and (candidate.score or 0) < best - 0.02:
                        self._drop(candidate, Message("dropped after one fold"))
            self.folds.try_out(self.pool, worth=len(self.folds) - 1)

    def _try_in_turn(self, deadline: Deadline | None) -> int:
        """Go through the plan and beyond while there is time; returns how many were tried."""
        endless = chain(self.plan, wider(self.data, self.settings, self.seed))
        queue = islice(endless, self.settings.candidates)
        tried, slowest = 0, 0.0
        seconds = deadline.seconds_left() if deadline else None
        with task(Message("Trying candidates"), seconds, self._trying) as advance:
            while batch := list(islice(queue, self.folds.candidates_at_once())):
                if (
                    tried
                    and deadline
                    and deadline.seconds_left() < slowest / 2 + self._time_to_finish()
                ):
                    break
                started = work_seconds()
                self.folds.try_out(batch)
                for candidate in batch:
                    self._admit(candidate)
                tried += len(batch)
                advance(took := work_seconds() - started)
                slowest = max(0.8 * slowest, took)
        return tried

    def _admit(self, candidate: Candidate) -> None:
        """Of the candidates beyond the plan, only the best few stay in the pool."""
        self.pool.append(candidate)
        extras = [each for each in self.pool if each not in self.plan]
        if extras:
            self.folds.forget()
        if len(extras) > _MOST_EXTRAS:
            self._drop(min(extras, key=lambda each: each.score or 0), Message("outdone"))

    def _time_to_finish(self) -> float:
        """Seconds that blending and refitting should take."""
        refit = sum(each.fit_seconds for each in self.pool) * 1.25
        # A job among other folds had one thread, and refits run side by side too.
        refit /= thread_count() if len(self.folds) > 1 else 1
        cells = len(self.folds.rows()) * min(len(self.data.classes), 20)
        return refit + 0.1 + 2e-6 * cells

    def _evidence(self, folds: int | None = None) -> Evidence:
        rows = self.folds.rows(folds)
        weights = group_weights(self.data.split_groups[rows]) * self.data.weights[rows]
        weights *= self.folds.learnable(folds)
        priors = np.array([each.prior for each in self.pool])
        return Evidence(
            [each.scores for each in self.pool], priors, self.data.targets[rows].members(), weights
        )

    def _blend(self) -> tuple[Mix, HeldOut]:
        """The blend for all rows, and scores for each half from a blend chosen on the other.

        Scores from the blend's own rows would flatter it, and the promise rests on them.
        """
        evidence, rows = self._evidence(), self.folds.rows()
        odd = self.data.split_groups[rows] % 2 == 1
        whole, on_even, on_odd = parallel_map(partial(self._choose, evidence), (True, ~odd, odd))
        scores = [each.scores for each in self.pool]
        blended = np.empty_like(scores[0])
        blended[odd], blended[~odd] = on_even.apply(scores, odd), on_odd.apply(scores, ~odd)
        return whole, HeldOut(rows, blended)

    def _choose(self, evidence: Evidence, counted: np.ndarray | bool) -> Mix:
        """The best blend on these rows, less each extra pass over the text that does not pay.

        Those that know more join later, so that adding vectors never brings a slower member in.
        They need only lower the loss, since few labels can show nothing clearly.
        """
        members: list[int] = []
        for stage in sorted({each.knows for each in self.pool}):
            members += [at for at, each in enumerate(self.pool) if each.knows == stage]
            mix = evidence.mix(members, counted)
            families = self._families(members, mix)
            main = min(reversed(families), key=lambda family: self.pool[family[0]].knows)
            for family in (each for each in families if each is not main):
                others = [member for member in members if member not in family]
                without = evidence.mix(others, counted)
                if not (better if self.pool[family[0]].knows else clearly_better)(mix, without):
                    members, mix = others, without
        return mix.without_least(_LEAST_IMPORTANCE)

    def _families(self, members: Sequence[int], mix: Mix) -> list[list[int]]:
        """Members that would fold into one model, the least important family first."""
        families: dict[object, list[int]] = {}
        for member in members:
            model, knows = self.pool[member].model, self.pool[member].knows
            reads = model.feature_set(self.data) if isinstance(model, WeightsModel) else member
            key = (
                knows
                if knows is Knows.TEACHER
                else model.settings
                if cost_of(model) is Cost.ENCODER
                else (reads, knows)
            )
            families.setdefault(key, []).append(member)
        return sorted(families.values(), key=lambda family: mix.importance[family].sum())

    def _drop(self, candidate: Candidate, why: Message) -> None:
        self.pool.remove(candidate)
        candidate.note, candidate.fold_scores = why, []
        self.dropped.append(candidate)
