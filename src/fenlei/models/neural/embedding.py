"""A frozen pretrained encoder under a linear SVM."""

from collections.abc import Hashable, Sequence
from copy import copy, deepcopy
from dataclasses import dataclass
from typing import Self

import numpy as np

from fenlei.data.examples import Examples
from fenlei.features.projection import unit_rows
from fenlei.messages import Message
from fenlei.models.base import Description, Model
from fenlei.models.cascade import DEFAULT_ENCODERS
from fenlei.models.encoder_settings import EncoderSettings
from fenlei.models.neural.batches import device_of, outputs
from fenlei.models.neural.devices import gains_from_bf16, pick_device, precision
from fenlei.models.neural.encoder import Encoder, load_encoder
from fenlei.models.neural.parameters import count_parameters
from fenlei.models.self_training import LABEL_WORTH, SHARPNESS, balanced, class_shares, standard
from fenlei.models.settings import Between, number, setting
from fenlei.models.svm import fit_dense, fit_discriminant, name_directions
from fenlei.runtime import checks
from fenlei.runtime.progress import task
from fenlei.text.texts import Texts

# Encoding is slow, and the classes' means need only so many texts.
_MOST_UNLABELLED, _MOST_CHARACTERS, _FEWEST_UNLABELLED = 2000, 80_000, 100
_ROUNDS = 3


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
        self.length = self.encoder.window(settings.length)
        self.read_ahead(data.texts)
        self.read_ahead(data.class_texts)

    def read_ahead(self, texts: Texts) -> None:
        faster = gains_from_bf16(device_of(self.encoder), self.encoder.width)
        self._vectors(texts, bf16=faster if self.settings.bf16 is None else self.settings.bf16)

    def fit(self, data: Examples, seed: int) -> None:
        self.prepare(data)
        typical = self._vectors((data or data.pool).texts)
        self.centre = typical.mean(axis=0, dtype=np.float64).astype(np.float32)
        self.weights, self.bias = self._head(data, seed)

    def _head(self, data: Examples, seed: int) -> tuple[np.ndarray, np.ndarray]:
        names = self._directions(data.class_texts) * _are_worded(data)
        return fit_dense(self._directions(data.texts), names, data, seed, self.settings.strength)

    def kin(self) -> Hashable:
        return self.encoder, self.length, self.centre.tobytes()

    @classmethod
    def folded(cls, shares: Sequence[tuple["Embedding", float]]) -> tuple[Model, float]:
        model = copy(shares[0][0])
        model.weights = np.sum([np.float32(share) * each.weights for each, share in shares], axis=0)
        model.bias = np.sum([np.float32(share) * each.bias for each, share in shares], axis=0)
        return model, 1.0

    def _vectors(self, texts: Texts, bf16: bool = False) -> np.ndarray:
        """New texts are encoded in float32, since bfloat16's rounding varies with the batch."""

        def encode(every: Texts) -> np.ndarray:
            if not len(every):
                return np.empty((0, self.encoder.width), np.float32)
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
        return unit_rows(self._vectors(texts) - self.centre)

    def scores(self, texts: Texts) -> np.ndarray:
        return self._directions(texts) @ self.weights + self.bias

    def use_device(self, name: str) -> None:
        """Move to `auto`, `cpu`, `cuda`, `cuda:N` or `mps`."""
        device = pick_device(name)
        if device != device_of(self.encoder):
            self.encoder = deepcopy(self.encoder).to(device)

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
        model.encoder = encoder = Encoder.restore(state["encoder"])
        model.length = checks.integer(state["length"], encoder.shortest, encoder.longest)
        model.centre = checks.array(state["centre"], np.float32, encoder.width)
        model.weights = checks.array(state["weights"], np.float32, encoder.width, classes)
        model.bias = checks.array(state["bias"], np.float32, classes)
        return model


class EncoderMeans(Embedding):
    """How like each class's mean text a text is. Pseudo-labelled rows join the means, where there
    are few labels."""

    def prepare(self, data: Examples) -> None:
        super().prepare(data)
        self.read_ahead(_unlabelled(data))

    def _head(self, data: Examples, seed: int) -> tuple[np.ndarray, np.ndarray]:
        rows, others = self._directions(data.texts), self._directions(_unlabelled(data))
        names = self._directions(data.class_texts) * _are_worded(data)
        weights = fit_discriminant(rows, names, data.targets.matrix(), data.weights)
        if len(others):
            shares = class_shares(data, (others @ weights).argmax(axis=1))
            rows = np.concatenate([rows, others])
            worth = np.append(data.weights, np.full(len(others), 1 / LABEL_WORTH))
            for _ in range(_ROUNDS):
                pseudo_labels = balanced(SHARPNESS * standard(others @ weights), shares)[0]
                members = np.concatenate([data.targets.members(), pseudo_labels])
                weights = fit_discriminant(rows, names, members, worth)
        return weights, np.zeros(len(data.classes), np.float32)


class NameLikeness(Embedding):
    """How like each class's name a text is. With a handful of labels, it can beat them."""

    def _head(self, data: Examples, seed: int) -> tuple[np.ndarray, np.ndarray]:
        directions = name_directions(self._vectors(data.class_texts) * _are_worded(data))
        return np.ascontiguousarray(directions, np.float32), np.zeros(len(data.classes), np.float32)


def _unlabelled(data: Examples) -> Texts:
    """The first of the unlabelled texts, apart from the rest so that only these are encoded."""
    pool = data.pool
    if _unlabelled not in pool.cache:
        fits = np.searchsorted(np.cumsum(pool.texts.codes.lengths), _MOST_CHARACTERS)
        pool.cache[_unlabelled] = Texts(pool.texts.raw[: min(int(fits), _MOST_UNLABELLED)])
    texts = pool.cache[_unlabelled]
    is_worth_it = len(texts) >= max(_FEWEST_UNLABELLED, len(data)) and not data.targets.multilabel
    return texts if is_worth_it else Texts([])


def _are_worded(data: Examples) -> np.ndarray:
    return data.class_texts.codes.lengths[:, None] > 0
