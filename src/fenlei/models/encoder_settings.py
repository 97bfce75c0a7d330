"""The settings of networks and encoders that can be checked without loading PyTorch."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fenlei.models.settings import FLAG, NAME, Kind, Settings, integer, number, setting
from fenlei.text.texts import Texts, language

SHORTEST_WINDOW = 8


def _read_device(value: Any) -> str:
    name = str(value).strip().lower()
    if not re.fullmatch(r"auto|cpu|mps|cuda(:(0|[1-9][0-9]{0,2}))?", name):
        raise ValueError(value)
    return name


DEVICE = Kind("auto | cpu | cuda | cuda:N | mps", _read_device)


def device_setting() -> Any:
    return setting("auto", DEVICE, "Where to run; auto takes a GPU if there is one.")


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


@dataclass(frozen=True)
class Tuning(EncoderSettings):
    """For a cascade's encoder."""

    device: str = setting("auto", DEVICE, "Where the encoder is fine-tuned: cpu, cuda or mps.")
    depth: int | None = setting(
        None, integer(1), "Layers of the encoder to keep; by default, up to half of BERT-base."
    )
    epochs: int | None = setting(None, integer(1, 10_000), "Most passes over the rows.")
    batch: int | None = setting(None, integer(1), "Rows in each step.")
    lr: float | None = setting(None, number(1e-8, 10), "The highest learning rate.")
