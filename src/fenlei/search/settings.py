"""What can be set on `auto` and on `cascade`."""

from dataclasses import dataclass, fields
from typing import Any

from fenlei.messages import few_labels
from fenlei.models.encoder_settings import Tuning
from fenlei.models.ngrams import GraphSettings, ReducibleSettings
from fenlei.models.settings import FLAG, NAME, integer, number, setting


def _vectors() -> Any:
    return setting(
        "off", NAME, "Add word vectors: a name, a folder, a file, or auto to have them chosen."
    )


@dataclass(frozen=True)
class AutoSettings(GraphSettings, ReducibleSettings):
    vectors: str = _vectors()
    encoder: str = setting(
        "off",
        NAME,
        "Add a frozen pretrained encoder: a name, a folder, or auto to have one chosen.",
    )
    distil: bool = setting(
        False, FLAG, "Learn the encoder's answers on the unlabelled rows, and save no encoder."
    )
    device: str | None = setting(None, NAME, "Where the encoder runs: cpu, cuda or mps.")
    candidates: int | None = setting(
        None, integer(1), "Try exactly this many, which repeats a run that had a budget."
    )

    def __post_init__(self) -> None:
        if self.distil and self.encoder == "off":
            raise few_labels.DISTIL_NEEDS_ENCODER()


@dataclass(frozen=True)
class CascadeSettings(Tuning, ReducibleSettings):
    share: float | None = setting(
        None, number(0.01, 1), "The largest share of texts to send on to the encoder."
    )
    vectors: str = _vectors()

    def for_auto(self) -> AutoSettings:
        shared = ["vectors", *(each.name for each in fields(ReducibleSettings))]
        return AutoSettings(**{name: getattr(self, name) for name in shared})
