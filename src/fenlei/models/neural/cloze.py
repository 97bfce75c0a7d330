"""A cloze prompt: how well each class's name fills a gap beside the text (Schick and Schütze 2021).

It needs no labels, and helps most with opinions. It only teaches, and is never saved.
"""

from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from fenlei.data.examples import Examples
from fenlei.features.subwords import Tokens
from fenlei.features.windows import Frame, Windows
from fenlei.messages import cascade_messages
from fenlei.models.base import Description, Model
from fenlei.models.neural.batches import WindowReader, outputs
from fenlei.models.neural.encoder import Encoder, load_encoder, load_masked_model
from fenlei.runtime.checks import State
from fenlei.runtime.progress import task
from fenlei.text.texts import Texts

_BEFORE, _AFTER = "【__】", "。这是__。"
_NAME_TOKENS, _WINDOW = 2, 128


class _Gaps(WindowReader):
    """For each class, the sum of the logits of its name's tokens in the gaps."""

    room = Encoder.room

    def __init__(self, network: Any, names: np.ndarray, frame: Frame, mask: int) -> None:
        super().__init__()
        whole, wanted = network.get_output_embeddings(), names.ravel()
        few = nn.Linear(whole.in_features, len(wanted))  # The whole vocabulary would be slow.
        few.load_state_dict({"weight": whole.weight[wanted], "bias": torch.zeros(len(wanted))})
        network.set_output_embeddings(few)
        self.network, self.width = network, len(names)
        self.before, after = (np.flatnonzero(np.equal(side, mask)) for side in frame)
        self.from_end = len(frame[1]) - after

    def read(self, tokens: Tensor, inside: Tensor) -> Tensor:
        logits = self.network(input_ids=tokens, attention_mask=inside.long()).logits.float()
        logits, rows = logits.unflatten(2, (self.width, _NAME_TOKENS)), torch.arange(len(tokens))
        gaps = [*self.before, *(inside.sum(1) - int(each) for each in self.from_end)]
        each_gap = [logits[rows, gap, :, at % _NAME_TOKENS] for at, gap in enumerate(gaps)]
        return torch.stack(each_gap).sum(0)


class Cloze(Model):
    name = "embedding"  # It costs what a frozen encoder does.

    def __init__(self, gaps: _Gaps, tokens: Tokens, frame: Frame, typical: Texts) -> None:
        super().__init__()
        self.gaps, self.tokens, self.frame = gaps, tokens, frame
        self.centre = self._logits(typical).mean(axis=0)

    @classmethod
    def of(cls, name: str, device: torch.device, data: Examples, typical: Texts) -> Self | None:
        """None unless the texts and the classes' names are Chinese, and the encoder fills gaps."""
        tokens = load_encoder(name).tokens
        names = tokens.sequences(data.class_texts)
        suits = (
            typical.mostly_chinese() and data.class_texts.mostly_chinese() and names.lengths.all()
        )
        if not (suits and tokens.mask and (network := load_masked_model(name))):
            return None
        firsts = [np.resize(names.tokens[start:end], _NAME_TOKENS) for start, end in names.spans]
        before, after = (_with_gaps(tokens, side) for side in (_BEFORE, _AFTER))
        frame = tokens.frame[0] + before, after + tokens.frame[1]
        gaps = _Gaps(network, np.array(firsts), frame, tokens.mask).to(device).eval()
        return cls(gaps, tokens, frame, typical)

    def prepare(self, data: Examples) -> None:
        self._logits(data.texts)

    def fit(self, data: Examples, seed: int) -> None:
        """There is nothing to learn."""

    def scores(self, texts: Texts) -> np.ndarray:
        """A common word is likely in any gap, so each is measured from its usual likelihood."""
        return self._logits(texts) - self.centre

    def _logits(self, texts: Texts) -> np.ndarray:
        def read(every: Texts) -> np.ndarray:
            sequences = self.tokens.sequences(every)
            windows = Windows(sequences, _WINDOW, self.gaps.room, self.frame).shortened(1)
            with task(cascade_messages.READING(count=len(every)), windows.sizes.sum()) as advance:
                return outputs(self.gaps, windows, self.gaps.width, advance)

        return texts.shared(self.gaps, read)

    def describe(self) -> Description:
        raise TypeError("It only teaches.")

    def state(self) -> State:
        raise TypeError("It only teaches.")

    @classmethod
    def restore(cls, state: State, classes: int) -> Self:
        raise TypeError("It only teaches.")


def _with_gaps(tokens: Tokens, prompt: str) -> list[int]:
    spelt = (
        [tokens.mask]
        if each == "_"
        else tokens.tokenizer.encode(each, add_special_tokens=False).ids
        for each in prompt
    )
    return [token for own in spelt for token in own]
