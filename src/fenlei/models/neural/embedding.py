"""A frozen pretrained encoder, mean-pooled, under a linear SVM."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from fenlei.data.examples import Examples
from fenlei.messages import Message
from fenlei.models.base import Description, Model
from fenlei.models.neural.batches import device_of, outputs
from fenlei.models.neural.devices import gains_from_bf16, pick_device, precision
from fenlei.models.neural.encoder import SHORTEST_WINDOW, Encoder
from fenlei.models.neural.parameters import count_parameters
from fenlei.models.neural.pretrained import EncoderSettings, load_encoder, own_copy
from fenlei.models.settings import Between, number, setting
from fenlei.models.svm import fit_svm
from fenlei.runtime import checks
from fenlei.runtime.progress import task
from fenlei.text.texts import Texts

DEFAULT_ENCODERS = {
    "chinese": "google-bert/bert-base-chinese",
    "english": "sentence-transformers/all-MiniLM-L6-v2",
    "other": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
_TINY = 1e-6


@dataclass(frozen=True)
class EmbeddingSettings(EncoderSettings):
    strength: float = setting(
        1.0, number(1e-4, 1e4), "Cost of an error; lower is smoother.", Between(0.05, 10)
    )


class Embedding(Model):
    name = "embedding"
    settings: EmbeddingSettings

    encoder: Encoder
    length: int
    centre: np.ndarray
    weights: np.ndarray
    bias: np.ndarray

    def prepare(self, data: Examples) -> None:
        settings, device = self.settings, pick_device(self.settings.device)
        self.encoder = load_encoder(settings.encoder_for(data.texts, DEFAULT_ENCODERS), device)
        self.length = settings.window(self.encoder)
        faster = gains_from_bf16(device, self.encoder.width)
        self._vectors(data.texts, bf16=faster if settings.bf16 is None else settings.bf16)

    def fit(self, data: Examples, seed: int) -> None:
        self.prepare(data)
        self.centre = self._vectors(data.texts).mean(axis=0, dtype=np.float64).astype(np.float32)
        costs = np.full(len(data.classes), self.settings.strength, np.float32)
        self.weights, self.bias = fit_svm(
            csr_array(self._directions(data.texts)), data, costs, seed
        )

    def _vectors(self, texts: Texts, bf16: bool = False) -> np.ndarray:
        """New texts are encoded in float32, since bfloat16's rounding varies with the batch."""

        def encode(every: Texts) -> np.ndarray:
            windows = self.encoder.windows(every, self.length)
            title = Message("Encoding {count:,} texts", count=len(every))
            with (
                task(title, float(windows.sizes.sum())) as advance,
                precision(device_of(self.encoder), bf16),
            ):
                return np.nan_to_num(outputs(self.encoder, windows, self.encoder.width, advance))

        return texts.shared((self.encoder, self.length), encode)

    def _directions(self, texts: Texts) -> np.ndarray:
        """Unit vectors from the centre: an encoder's raw vectors all point much the same way."""
        centred = self._vectors(texts) - self.centre
        return centred / (np.linalg.norm(centred, axis=1, keepdims=True) + np.float32(_TINY))

    def scores(self, texts: Texts) -> np.ndarray:
        if not len(texts):
            return np.empty((0, len(self.bias)), np.float32)
        return self._directions(texts) @ self.weights + self.bias

    def use_device(self, name: str) -> None:
        """Move to `auto`, `cpu`, `cuda`, `cuda:N` or `mps`."""
        device = pick_device(name)
        if device != device_of(self.encoder):
            self.encoder = own_copy(self.encoder).to(device)

    def describe(self) -> Description:
        layers = [
            *self.encoder.layers(Message("frozen"), self.length),
            Message("linear SVM over {width} features", width=self.encoder.width),
        ]
        parameters = count_parameters(self.encoder) + self.weights.size + self.bias.size
        return Description(layers, self.encoder.width, parameters)

    def state(self) -> checks.State:
        return {
            "encoder": self.encoder.state(),
            "length": self.length,
            "centre": self.centre,
            "weights": self.weights,
            "bias": self.bias,
        }

    @classmethod
    def restore(cls, state: checks.State, classes: int) -> Self:
        model = cls()
        model.encoder = encoder = Encoder.restore(state["encoder"]).to(pick_device())
        model.length = checks.integer(state["length"], SHORTEST_WINDOW, encoder.longest)
        model.centre = checks.array(state["centre"], np.float32, encoder.width)
        model.weights = checks.array(state["weights"], np.float32, encoder.width, classes)
        model.bias = checks.array(state["bias"], np.float32, classes)
        return model
