"""Spending a number of requests well: which texts a language model is asked about, and when."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from fenlei.data.class_tree import classes_in
from fenlei.data.dataset import Dataset
from fenlei.data.wording import text_hashes
from fenlei.labelling.active_learning import MOST_CANDIDATES, Surrogate
from fenlei.labelling.prompt import Prompt, examples_in
from fenlei.labelling.teacher import Teacher
from fenlei.messages import llm_messages
from fenlei.runtime.progress import task
from fenlei.text.texts import Texts

DEFAULT_ROWS = 500
_RANDOM_SHARE, _MOST_RANDOM = 0.2, 200
_ROUND = 100
_CANDIDATES_A_ROW = 4

OnLabel = Callable[[str, Any], None]
"""Takes a text and its label, which is None if it got none."""


def prompt_for(data: Dataset, multilabel: bool = False) -> Prompt:
    """The classes are the codebook's, or without one, those of the labels."""
    machine = data.machine or Dataset([], [])
    labelled = dict.fromkeys(classes_in(data.labels) + classes_in(machine.labels))
    classes = list(data.codebook.descriptions or labelled)
    multilabel |= machine.multilabel
    if len(classes) < 2:
        raise llm_messages.NO_CLASSES()
    examples = examples_in(data, classes)
    if multilabel and not data.multilabel:
        examples = [(text, [label]) for text, label in examples]
    return Prompt(classes, data.policy.tree, multilabel or data.multilabel, examples)


@dataclass(frozen=True)
class Plan:
    """A random sample, and then `wanted` of the `candidates`, chosen in rounds.

    The sample is what figures will rest on. It has texts that people have labelled (`checked`), to
    measure the teacher by; and where those are too few, others (`drawn`), to measure how well a
    model agrees with it. So neither it nor any person's label plays a part in the choice.
    """

    teacher: Teacher
    checked: list[str]
    drawn: list[str]
    candidates: list[str]
    wanted: int

    @classmethod
    def of(cls, data: Dataset, teacher: Teacher, rows: int, seed: int = 0) -> "Plan":
        taught = data.machine.texts if data.machine else []
        new = _shuffled(data.unlabelled, [*data.texts, *taught], seed)
        weights = data.sampling_weights or [1] * len(data)
        scored = [text for text, weight in zip(data.texts, weights, strict=True) if weight]
        sample = min(int(_RANDOM_SHARE * rows), _MOST_RANDOM)
        checked = _shuffled(scored, taught, seed)[: max(sample, rows - len(new))]
        left = rows - len(checked)
        count = len(new) if len(new) <= left else max(sample - len(checked), 0)
        drawn, rest = new[:count], new[count:]
        wanted = min(left - count, len(rest))
        room = max(MOST_CANDIDATES, _CANDIDATES_A_ROW * wanted)
        # What was paid for stays a candidate, though the data has grown since.
        candidates = rest[:room] + list(filter(teacher.has_answer, rest[room:]))
        return cls(teacher, checked, drawn, candidates, wanted)

    @property
    def sample(self) -> list[str]:
        return self.checked + self.drawn

    @property
    def requests(self) -> int:
        """How many there will be, less those whose answers are kept."""
        sample, candidates = (
            sum(map(self.teacher.has_answer, texts)) for texts in (self.sample, self.candidates)
        )
        return len(self.sample) - sample + max(self.wanted - candidates, 0)

    def carry_out(self, on_label: OnLabel | None = None) -> dict[str, Any]:
        """Each text that was asked about, with its label. `on_label` has each as it arrives."""
        teacher, found = self.teacher, dict[str, Any]()
        title = llm_messages.ASKING(model=teacher.llm.name)
        with task(title, len(self.sample) + self.wanted) as advance:

            def ask(texts: list[str]) -> list[Any]:
                def arrived(at: int, label: Any) -> None:
                    found[texts[at]] = label
                    if on_label:
                        on_label(texts[at], label)
                    advance(1)
                    teacher.check_understood()

                return teacher.ask(texts, arrived)

            with closing(teacher):
                ask(self.sample)
                self._ask_in_rounds(ask)
        teacher.check_answered()
        return found

    def _ask_in_rounds(self, ask: Callable[[list[str]], list[Any]]) -> None:
        """The same answers lead to the same choices, so a killed run finds its way back."""
        texts, left = self.candidates, self.wanted
        if not left:
            return
        unspent = set(filter(self.teacher.has_answer, texts))
        blocks = np.array_split(np.arange(len(texts)), -(-len(texts) // MOST_CANDIDATES))
        for number, block in enumerate(blocks):
            own = [texts[at] for at in block.tolist()]
            places = {text: at for at, text in enumerate(own)}
            surrogate = Surrogate(own, self.teacher.prompt.classes)
            later = sum(map(len, blocks[number + 1 :]))
            goal = left * later // (later + len(own))
            while left > goal and places:
                chosen = [own[at] for at in surrogate.choose(min(_ROUND, left - goal))]
                if unpaid := [text for text in chosen if text not in unspent]:
                    # Nothing is paid for while a kept answer would go unused.
                    dropped = set(unpaid[max(left - len(unspent), 0) :])
                    chosen = [text for text in chosen if text not in dropped]
                    chosen = chosen or [text for text in texts if text in unspent][:left]
                answers = dict(zip(chosen, ask(chosen), strict=True))
                surrogate.learn({places.pop(t): answers[t] for t in chosen if t in places})
                unspent.difference_update(chosen)
                left -= len(chosen)


def _shuffled(texts: Sequence[str], known: Sequence[str], seed: int) -> list[str]:
    """One of each set of copies that is not `known`, in an order set by their hashes. So a sample
    stays much the same when rows are added or sorted."""
    if not texts:
        return []
    codes = Texts([*texts, *known]).codes
    hashes, first = text_hashes(codes), len(texts)
    rows = np.unique(hashes[:first], return_index=True)[1]
    rows = rows[~np.isin(hashes[rows], hashes[first:]) & (codes.lengths[rows] > 0)]
    factor = np.random.default_rng(seed).integers(2**64, dtype=np.uint64) | np.uint64(1)
    return [texts[at] for at in rows[np.argsort(hashes[rows] * factor)].tolist()]
