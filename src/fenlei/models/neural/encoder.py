"""A pretrained encoder with its tokenizer: reading texts, and going into a model file and back."""

import json
import re
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import transformers
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers.initialization import no_init_weights

from fenlei.features.sequences import Sequences
from fenlei.messages import Message, Template
from fenlei.models.neural.devices import seeded
from fenlei.models.neural.parameters import (
    checked_weights,
    count_parameters,
    outline_of,
    save_weights,
)
from fenlei.models.neural.pooling import Pooling, Recipe
from fenlei.models.neural.windows import Frame, WindowReader, Windows
from fenlei.runtime import checks
from fenlei.text.scripts import is_traditional
from fenlei.text.texts import Texts

SHORTEST_WINDOW = 8
_TEXTS_AT_ONCE = 2048
_MOST_LAYERS = 1024
_COUNTS_LAYERS = re.compile(r"(layers?|blocks|block_sizes|repeats|groups|_num|experts|networks)$")
_SPARE_BUFFER_VALUES = 1 << 26
# Entries that name code, files or kernels to fetch, or that belong to a head that we do not keep.
_UNWANTED = (
    *("auto_map", "custom_", "implementation", "quantization", "path", "pretrained"),
    *("label", "dtype", "architectures", "transformers_"),
)


@dataclass(frozen=True, eq=False)
class Tokens:
    """A tokenizer. Being hashable by identity, it is its own key for `Texts.shared`."""

    tokenizer: Tokenizer
    frame: Frame
    gap: str = ""

    @classmethod
    def from_json(cls, definition: str, gap: str = "") -> "Tokens":
        tokenizer = Tokenizer.from_str(definition)
        tokenizer.no_padding()
        tokenizer.no_truncation()
        probe = tokenizer.encode("a")
        own = [place for place, text in enumerate(probe.sequence_ids) if text is not None]
        checks.require(own, "the tokenizer reads no text")
        return cls(tokenizer, (probe.ids[: own[0]], probe.ids[own[-1] + 1 :]), gap)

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


class Encoder(WindowReader):
    """A transformer and its pooling. It takes windows up to `longest`, and suits `usual` ones."""

    room = 2048
    takes_maximum = False

    def __init__(
        self, transformer: Any, tokens: Tokens, pooling: Pooling, longest: int, usual: int
    ) -> None:
        super().__init__()
        self.transformer, self.tokens, self.pooling = transformer, tokens, pooling
        self.longest, self.usual, self.width = longest, usual, pooling.width
        prompt = tokens.tokenizer.encode(
            pooling.recipe.prompt.strip(), add_special_tokens=False
        ).ids
        self.frame = tokens.frame[0] + prompt, tokens.frame[1]
        self.shortest = SHORTEST_WINDOW + len(prompt)
        self.vocabulary = transformer.get_input_embeddings().num_embeddings
        checks.require(tokens.highest < self.vocabulary, "the tokenizer does not fit the encoder")
        checks.require(sum(map(len, tokens.frame)) < SHORTEST_WINDOW, "a window has no room")

    def layers(self, use: Message, window: int) -> list[str]:
        kind, depth = self.transformer.config.model_type, self.transformer.config.num_hidden_layers
        shape = Template("{kind} encoder: {depth} layers of {width}, {use}")
        return [
            shape(kind=kind, depth=depth, width=self.transformer.config.hidden_size, use=use),
            *self.pooling.describe(window),
        ]

    def windows(self, texts: Texts, length: int) -> Windows:
        sequences = texts.shared(self.tokens, self.tokens.sequences)
        return Windows(sequences, length, self.room, self.frame)

    def read(self, tokens: Tensor, inside: Tensor) -> Tensor:
        found = self.transformer(input_ids=tokens, attention_mask=inside.long(), return_dict=True)
        states = found.last_hidden_state.float().masked_fill(~inside[..., None], 0)
        if self.pooling.recipe.prompt and not self.pooling.recipe.pools_prompt:
            inside = inside & (
                inside.cumsum(1) > len(self.frame[0]) + self.pooling.recipe.overreach
            )
        return self.pooling(states, inside)

    def state(self) -> checks.State:
        return {
            "config": json.dumps(_plain(self.transformer.config.to_dict()), sort_keys=True),
            "tokenizer": np.frombuffer(self.tokens.tokenizer.to_str().encode(), np.uint8),
            "longest": self.longest,
            "pooling": self.pooling.state(),
            "weights": save_weights(self.transformer),
        }

    @classmethod
    def restore(cls, state: checks.State) -> "Encoder":
        try:
            definition = checks.array(state["tokenizer"], np.uint8, None).tobytes().decode()
            transformer = _restore_transformer(json.loads(state["config"]), state["weights"])
            longest = checks.integer(state["longest"], SHORTEST_WINDOW, positions(transformer))
            width = transformer.config.hidden_size
            own = state.get("pooling")  # The first files knew only the mean.
            pooling = Pooling.restore(own, width) if own else Pooling(Recipe(), width)
            tokens = Tokens.from_json(definition, pooling.recipe.gap)
            return cls(transformer, tokens, pooling, longest, longest).eval()
        except Exception as error:  # The two libraries raise every kind, down to plain Exception.
            cause = Message("the encoder cannot be rebuilt: {cause}", cause=error)
            raise checks.Inconsistent(cause) from error


def transformer_type(config: Any) -> Any:
    """The class, among those that transformers itself ships, that encodes text for `config`."""
    checks.require(
        hasattr(config, "vocab_size") and not config.sub_configs, "it is not a model of text alone"
    )
    if type(config) in transformers.MODEL_FOR_TEXT_ENCODING_MAPPING:
        return transformers.AutoModelForTextEncoding
    return transformers.AutoModel


def positions(transformer: Any) -> int:
    """The most tokens that fit. RoBERTa and its kin count positions from after the padding's."""
    table = getattr(getattr(transformer, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    declared = getattr(transformer.config, "max_position_embeddings", None) or 0
    return (declared if declared > 0 else 512) - (0 if padding is None else padding + 1)


def _plain(config: dict[str, Any]) -> dict[str, Any]:
    return {
        key: value
        for key, value in config.items()
        if not key.startswith("_") and not any(part in key for part in _UNWANTED)
    }


def _restore_transformer(entries: dict[str, Any], stored: list[checks.State]) -> Any:
    entries = _plain(entries)
    for key, value in entries.items():
        # Even an outline takes time and memory for each layer.
        if _COUNTS_LAYERS.search(key):
            counts = value if isinstance(value, list) else [value]
            total = sum(abs(count) for count in counts if isinstance(count, int | float))
            checks.require(total <= _MOST_LAYERS, "it has too many layers")
    config = transformers.CONFIG_MAPPING[entries.pop("model_type")](**entries)

    def build() -> nn.Module:
        return transformer_type(config).from_config(config, trust_remote_code=False)

    with seeded(0):
        outline = outline_of(build)
        weights = checked_weights(outline, stored)
        buffers = sum(each.numel() for each in outline.buffers())
        checks.require(buffers <= count_parameters(outline) + _SPARE_BUFFER_VALUES, "it is too big")
        # Built again in memory, because some buffers are computed and not stored.
        with no_init_weights():
            transformer = build()
    transformer.load_state_dict(weights, assign=True)
    return transformer
