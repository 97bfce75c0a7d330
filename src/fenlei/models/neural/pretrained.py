"""Finding a pretrained encoder: the default for a language, a local folder, or a download."""

import copy
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import torch
import transformers

from fenlei.features.vectors.tokens import static_folder
from fenlei.messages import FenleiError, Message, model_errors
from fenlei.models.neural.devices import CPU, device_setting, seeded
from fenlei.models.neural.encoder import (
    SHORTEST_WINDOW,
    Encoder,
    Tokens,
    positions,
    transformer_type,
)
from fenlei.models.neural.parameters import round_to_half
from fenlei.models.neural.pooling import read_pooling
from fenlei.models.settings import FLAG, NAME, Settings, integer, setting
from fenlei.runtime import checks
from fenlei.runtime.hub import Repository, first_line, locate
from fenlei.runtime.progress import task
from fenlei.text.language import language
from fenlei.text.texts import Texts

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


@dataclass(frozen=True)
class EncoderSettings(Settings):
    encoder: str | None = setting(
        None, NAME, "A Hugging Face name (owner/model) or a folder; by default, by language."
    )
    length: int | None = setting(None, integer(SHORTEST_WINDOW), "Most tokens in one window.")
    bf16: bool | None = setting(None, FLAG, "Fit in bfloat16; by default, where that is faster.")
    device: str = device_setting()

    def encoder_for(self, texts: Texts, defaults: Mapping[str, str]) -> str:
        return self.encoder or defaults[language(texts)]

    def window(self, encoder: Encoder) -> int:
        if self.length and self.length > encoder.longest:
            raise model_errors.WINDOW_TOO_LONG(longest=encoder.longest, length=self.length)
        return max(self.length or encoder.usual, encoder.shortest)


def load_encoder(name: str, device: torch.device = CPU) -> Encoder:
    """The encoder, loaded once and shared by all who ask: copy it before changing it."""
    source = _locate(name)
    # A folder may be written anew while the process lives.
    files = sorted(source.iterdir()) if isinstance(source, Path) else []
    version = tuple(file.stat().st_mtime_ns for file in files if file.is_file())
    with seeded(0):  # For the layers that a checkpoint lacks; it also lets one thread load at once.
        return _load(source, version, device)


def own_copy(encoder: Encoder) -> Encoder:
    return copy.deepcopy(encoder, {id(encoder.tokens): encoder.tokens})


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
def _load(source: Path | str, version: tuple[int, ...], device: torch.device) -> Encoder:
    try:
        with _quiet_and_private(), task(Message("Loading {name}", name=source)):
            encoder = _read(source)
    except FenleiError:
        raise
    except Exception as error:  # The Hub, transformers and tokenizers share no base class.
        cause = error if isinstance(error, checks.Inconsistent) else first_line(error)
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
