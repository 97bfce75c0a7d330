"""A pretrained encoder with its tokenizer: finding it, reading texts, and saving it."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from transformers.initialization import no_init_weights

from fenlei.features.subwords import Tokens
from fenlei.features.vectors import static_folder
from fenlei.features.windows import Windows
from fenlei.messages import FenleiError, Message, Template, model_errors
from fenlei.models.encoder_settings import SHORTEST_WINDOW
from fenlei.models.neural.batches import WindowReader
from fenlei.models.neural.devices import CPU, seeded
from fenlei.models.neural.parameters import (
    checked_weights,
    count_parameters,
    outline_of,
    round_to_half,
    save_weights,
)
from fenlei.models.neural.pooling import Pooling, Recipe, read_pooling
from fenlei.models.quantised import cause_of, rebuilding_encoder
from fenlei.runtime import checks
from fenlei.runtime.clock import once_a_process
from fenlei.runtime.hub import Repository, locate
from fenlei.runtime.progress import task
from fenlei.text.texts import Texts

_MOST_LAYERS = 1024
_COUNTS_LAYERS = re.compile(r"(layers?|blocks|block_sizes|repeats|groups|_num|experts|networks)$")
_SPARE_BUFFER_VALUES = 1 << 26
# Entries that name code, files or kernels to fetch, or that belong to a head that we do not keep.
_UNWANTED = (
    *("auto_map", "custom_", "implementation", "quantization", "path", "pretrained"),
    *("label", "dtype", "architectures", "transformers_"),
)

_USUAL_WINDOW = 256
# The classics that the Hub also knows without their owner. Any other bare name is a folder.
_OWNERS = {
    f"bert-base-{kind}": "google-bert"
    for kind in ("chinese", "cased", "uncased", "multilingual-cased", "multilingual-uncased")
} | {
    "roberta-base": "FacebookAI",
    "xlm-roberta-base": "FacebookAI",
    "distilbert-base-uncased": "distilbert",
}
_WEIGHTS = ("model.safetensors", "pytorch_model.bin", "model.safetensors.index.json")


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

    def window(self, asked: int | None) -> int:
        if asked and asked > self.longest:
            raise model_errors.WINDOW_TOO_LONG(longest=self.longest, length=asked)
        return max(asked or self.usual, self.shortest)

    def windows(self, texts: Texts, length: int) -> Windows:
        sequences = texts.shared(self.tokens, self.tokens.sequences)
        return Windows(sequences, length, self.room, self.frame)

    def read(self, tokens: Tensor, inside: Tensor) -> Tensor:
        found = self.transformer(input_ids=tokens, attention_mask=inside.long(), return_dict=True)
        return self.pool(found.last_hidden_state, inside)

    def pool(self, states: Tensor, inside: Tensor) -> Tensor:
        states = states.float().masked_fill(~inside[..., None], 0)
        if self.pooling.recipe.prompt and not self.pooling.recipe.pools_prompt:
            inside = inside & (
                inside.cumsum(1) > len(self.frame[0]) + self.pooling.recipe.overreach
            )
        return self.pooling(states, inside)

    def state(self) -> checks.State:
        return {
            "config": json.dumps(_plain(self.transformer.config.to_dict()), sort_keys=True),
            "tokenizer": self.tokens.stored(),
            "longest": self.longest,
            "pooling": self.pooling.state(),
            "weights": save_weights(self.transformer),
        }

    @classmethod
    def restore(cls, state: checks.State) -> "Encoder":
        with rebuilding_encoder():
            transformer = _restore_transformer(json.loads(state["config"]), state["weights"])
            longest = checks.integer(state["longest"], SHORTEST_WINDOW, positions(transformer))
            width = transformer.config.hidden_size
            own = state.get("pooling")  # The first files knew only the mean.
            pooling = Pooling.restore(own, width) if own else Pooling(Recipe(), width)
            tokens = Tokens.restore(state["tokenizer"], pooling.recipe.gap)
            return cls(transformer, tokens, pooling, longest, longest).eval()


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


# Finding a pretrained encoder: the default for a language, a local folder, or a download.


def load_encoder(name: str, device: torch.device = CPU) -> Encoder:
    """The encoder, loaded once and shared by all who ask: copy it before changing it."""
    source = _locate(name)
    # A folder may be written anew while the process lives.
    files = sorted(source.iterdir()) if isinstance(source, Path) else []
    version = tuple(file.stat().st_mtime_ns for file in files if file.is_file())
    with seeded(0):  # For the layers that a checkpoint lacks; it also lets one thread load at once.
        return _load(source, version, device)


def load_masked_model(name: str) -> Any:
    """After `load_encoder`, the same with its head for filling gaps; None if it has none."""
    with _quiet_and_private(), seeded(0), suppress(ValueError):
        network, report = transformers.AutoModelForMaskedLM.from_pretrained(
            _locate(name),
            dtype=torch.float32,
            weights_only=True,
            output_loading_info=True,
            trust_remote_code=False,
            local_files_only=True,
        )
        return None if report["missing_keys"] else network
    return None


def _locate(name: str) -> Path | str:
    """A folder, or else a name that cannot be a mistyped folder."""
    source = locate(name)
    if isinstance(source, Path) and source.is_dir():
        if not any((source / each).is_file() for each in ("config.json", "modules.json")):
            raise model_errors.NO_ENCODER_CONFIG(name=name)
        return source
    if name in _OWNERS:
        return f"{_OWNERS[name]}/{name}"
    if isinstance(source, str):
        return source
    raise model_errors.NO_ENCODER_FOLDER(name=name)


@lru_cache(maxsize=4)
@once_a_process()
def _load(source: Path | str, version: tuple[int, ...], device: torch.device) -> Encoder:
    try:
        with _quiet_and_private(), task(Message("Loading {name}", name=source)):
            encoder = _read(source)
    except FenleiError:
        raise
    except Exception as error:  # The Hub, transformers and tokenizers share no base class.
        cause = cause_of(error)
        if isinstance(source, Path):
            raise model_errors.UNUSABLE_ENCODER(source=source, cause=cause) from error
        raise model_errors.CANNOT_DOWNLOAD(name=source, cause=cause) from error
    round_to_half(encoder)
    return encoder.to(device).eval()


def _read(source: Path | str) -> Encoder:
    signs = [("config.json", weights) for weights in _WEIGHTS]
    files = Repository(source) if isinstance(source, Path) else Repository.named(source, signs)
    if static_folder(files) is not None:
        raise model_errors.STATIC_ENCODER(name=source)
    options = {"trust_remote_code": False, "local_files_only": files.at_hand}
    config = transformers.AutoConfig.from_pretrained(source, **options)
    tokenizer = transformers.AutoTokenizer.from_pretrained(source, **options)
    # Where files or weights are missing, transformers makes up empty or random ones.
    checks.require(len(tokenizer) > len(tokenizer.all_special_ids), "its tokenizer is missing")
    # Before the weights, whose presence in the cache says that all is there.
    pooling, length = read_pooling(files, config.hidden_size, tokenizer)
    with files.downloading(_WEIGHTS):
        transformer, report = transformer_type(config).from_pretrained(
            source, dtype=torch.float32, weights_only=True, output_loading_info=True, **options
        )
    missing = [name for name in report["missing_keys"] if "pooler" not in name]
    checks.require(not missing, "some of its weights are missing")
    tokens = Tokens.from_json(tokenizer.backend_tokenizer.to_str(), pooling.recipe.gap)
    # A sentence model's tokenizer holds its usual length, which is not the encoder's limit.
    longest = positions(transformer)
    longest = longest if length else int(min(tokenizer.model_max_length, longest))
    return Encoder(transformer, tokens, pooling, longest, min(length or _USUAL_WINDOW, longest))


@contextmanager
def _quiet_and_private() -> Iterator[None]:
    """No request that the Hub convert the weights, and no report of unused heads."""
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    logging = transformers.logging
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
