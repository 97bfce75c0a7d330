"""What a cascade's encoder is taught: the labelled rows, and then guesses for unlabelled ones."""

import math
from dataclasses import replace

import numpy as np

from fenlei.data.examples import Examples
from fenlei.data.targets import SingleLabel, Targets, concatenate
from fenlei.messages import Message
from fenlei.models.base import Model
from fenlei.models.neural.cloze import Cloze
from fenlei.models.neural.fine_tuning import FineTuner
from fenlei.models.self_training import SHARPNESS, balanced, class_shares, joint, standard
from fenlei.runtime.progress import task
from fenlei.search.auto import AutoSearch
from fenlei.search.config import FitConfig
from fenlei.search.folds import Candidate, Fitted, Knows
from fenlei.search.plan import fewest_unlabelled, planned
from fenlei.search.settings import CascadeSettings
from fenlei.text.texts import Texts

_FEW_LABELS, _MOST_LABELS_FOR_GUESSES = 500, 3000
_MOST_GUESSED, _MOST_GUESSED_SLOWLY = 6000, 3000
_MOST_REPEATS, _REPEATED_ROWS = 4, 1500
_CLOZE_PRIOR = 4.0
_SECONDS_BESIDES = 20
# As parts of the time that learning from a row takes.
_READING, _READING_WHOLE = 0.45, 0.9


class Course:
    """Self-training. Each round has the labelled rows, and a share of the unlabelled texts: those
    of each class whose guesses are surest. The encoder's own answers join the later guesses.

    With few labels, the first guesses are those of `auto` with the whole encoder, frozen.
    """

    def __init__(self, config: FitConfig, data: Examples) -> None:
        assert isinstance(config.settings, CascadeSettings)
        self.config, self.settings = config, config.settings
        typical = max(data, data.pool, key=len).texts
        self.tuner = FineTuner(self.settings, typical, len(data.classes), config.seed)
        self.taught = data.taught.texts if data.taught else Texts([])
        self.has_few = len(data) + len(self.taught) < _FEW_LABELS
        is_useful = len(data) <= _MOST_LABELS_FOR_GUESSES and not data.targets.multilabel
        is_useful &= len(data.pool) >= fewest_unlabelled(data)
        most = _MOST_GUESSED_SLOWLY if self.has_few else _MOST_GUESSED
        self.pool = Texts(data.pool.texts.raw[: most * is_useful])
        self.rounds = [0.5 * self.has_few, 0.7] if len(self.pool) else [0.0]
        # Few rows are too dear to leave out of the encoder, and a machine's support no promise.
        self.is_repeated = len(data) < _FEW_LABELS or data.is_machine_labelled
        self.cloze: Cloze | None = None

    def seconds(self, data: Examples, held: int) -> float:
        """How long it all should take."""
        rows = _READING * held + _READING_WHOLE * 2.5 * len(self.pool) * self.has_few
        for number, trusted in enumerate(self.rounds + self._last_round * self.is_repeated):
            guessed = len(self.taught) + int(trusted * len(self.pool))
            count = guessed + len(data) * (_repeats(data) if guessed else 1)
            rows += count * self.tuner.plan(count, bool(guessed)).epochs
            rows += _READING * (len(self.pool) if number else min(count, 1000))
        return _SECONDS_BESIDES + rows * self.tuner.seconds_a_row(data)

    def teach(self, data: Examples, first: Fitted) -> Model:
        """`first` is `auto` on these rows. A second call is one more round."""
        rounds = self.rounds if self.tuner.is_new else self._last_round
        title, scale = Message("Fitting {model}", model=self.config.model), first.scale(data)
        # A machine's rows get `auto`'s guess, which is their label as far as that has earned trust.
        chances = scale.probabilities(first.model.scores(self.taught)) if len(self.taught) else None
        machine = [] if chances is None else [scale.decide(data.classes, chances)]
        with task(title, len(rounds), worth=0.95 if self.tuner.is_new else 0.3):
            opinion = self._opinion(data, first) if len(self.pool) else np.empty(0)
            for trusted in rounds:
                texts, guesses = self._guessed(data, opinion, trusted)
                rows = _joined(data, [*self.taught.raw, *texts], machine + guesses)
                self.tuner.learn(rows, has_guesses=rows is not data, worth=1)
        return self.tuner.quantised()

    @property
    def _last_round(self) -> list[float]:
        return [0.8 * bool(len(self.pool))]

    def _opinion(self, data: Examples, first: Fitted) -> np.ndarray:
        """The teacher's scores for the unlabelled texts."""
        if not self.has_few:
            return first.model.scores(self.pool)
        name, device = self.tuner.encoder_name, self.settings.device
        settings = replace(self.settings.for_auto(), encoder=name, device=device)
        self.cloze = self.cloze or Cloze.of(name, self.tuner.device, data, self.pool)
        plan = planned(data, settings)
        plan += [Candidate("", self.cloze, _CLOZE_PRIOR, Knows.LANGUAGE)] if self.cloze else []
        with task(Message("Trying candidates"), worth=0):
            return AutoSearch(self.config, settings, data, plan).run(None).model.scores(self.pool)

    def _guessed(
        self, data: Examples, opinion: np.ndarray, trusted: float
    ) -> tuple[list[str], list[Targets]]:
        if not trusted:
            return [], []
        scores = standard(opinion)
        if not self.tuner.is_new:
            own = self.tuner.scores(self.pool)
            scores = joint([scores, own, own])
        chances = balanced(SHARPNESS * scores, class_shares(data, scores.argmax(axis=1)))[0]
        order, best = np.argsort(-chances.max(axis=1), kind="stable"), chances.argmax(axis=1)
        by_class = (order[best[order] == number] for number in np.unique(best))
        rows = np.concatenate([each[: math.ceil(trusted * len(each))] for each in by_class])
        return list(self.pool.take(rows).raw), [SingleLabel(data.classes, best[rows])]


def _repeats(data: Examples) -> int:
    """How often the labelled rows come in an epoch that has guessed ones too."""
    return int(np.clip(_REPEATED_ROWS // len(data), 1, _MOST_REPEATS))


def _joined(data: Examples, texts: list[str], guesses: list[Targets]) -> Examples:
    if not texts:
        return data
    labelled = data.take(np.tile(np.arange(len(data)), _repeats(data)))
    both = Examples.without_labels(Texts([*labelled.texts.raw, *texts]))
    both.targets = concatenate([labelled.targets, *guesses])
    both.weights = np.append(labelled.weights, np.ones(len(texts)))
    return both
