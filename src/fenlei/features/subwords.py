"""Texts as a pretrained encoder's tokens."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
from tokenizers import Tokenizer

from fenlei.features.sequences import Sequences
from fenlei.features.windows import Frame
from fenlei.runtime import checks
from fenlei.text.scripts import is_traditional
from fenlei.text.texts import Texts

_TEXTS_AT_ONCE = 2048


@dataclass(frozen=True, eq=False)
class Tokens:
    """A tokenizer. Being hashable by identity, it is its own key for `Texts.shared`."""

    tokenizer: Tokenizer
    frame: Frame
    gap: str = ""

    def __deepcopy__(self, memo: object) -> "Tokens":
        """A copy of an encoder shares its tokenizer, and so the texts that it has cut."""
        return self

    @classmethod
    def from_json(cls, definition: str, gap: str = "") -> "Tokens":
        tokenizer = Tokenizer.from_str(definition)
        tokenizer.no_padding()
        tokenizer.no_truncation()
        probe = tokenizer.encode("a")
        own = [place for place, text in enumerate(probe.sequence_ids) if text is not None]
        checks.require(own, "the tokenizer reads no text")
        return cls(tokenizer, (probe.ids[: own[0]], probe.ids[own[-1] + 1 :]), gap)

    @classmethod
    def restore(cls, stored: object, gap: str) -> "Tokens":
        return cls.from_json(checks.array(stored, np.uint8, None).tobytes().decode(), gap)

    def stored(self) -> np.ndarray:
        return np.frombuffer(self.tokenizer.to_str().encode(), np.uint8)

    @property
    def mask(self) -> int:
        """The token that stands for a hidden one, or 0 if it has none."""
        return next(filter(None, map(self.tokenizer.token_to_id, ("[MASK]", "<mask>"))), 0)

    @property
    def highest(self) -> int:
        return max(chain(self.tokenizer.get_vocab().values(), *self.frame))

    def sequences(self, texts: Texts) -> Sequences:
        # Folding would misspell Japanese, and the few simplified words such as 乾隆.
        pairs = zip(texts.normalised(), texts.as_written(), strict=True)
        normalised = [self.gap + (folded if is_traditional(own) else own) for folded, own in pairs]
        rows = [
            np.array(encoding.ids, np.int32)
            for first in range(0, len(normalised), _TEXTS_AT_ONCE)
            for encoding in self.tokenizer.encode_batch_fast(
                normalised[first : first + _TEXTS_AT_ONCE], add_special_tokens=False
            )
        ]
        return Sequences.end_to_end(np.concatenate(rows), np.array(list(map(len, rows))))
