"""A pretrained encoder, fine-tuned whole under one linear layer (Devlin et al. 2019)."""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Self

from torch import nn

from fenlei.data.examples import Examples
from fenlei.features.windows import Windows
from fenlei.messages import Message
from fenlei.models.encoder_settings import EncoderSettings
from fenlei.models.neural.batches import Network
from fenlei.models.neural.devices import gains_from_bf16, pick_device
from fenlei.models.neural.encoder import Encoder, load_encoder
from fenlei.models.neural.network import NetworkModel, TrainingSettings, epochs_for
from fenlei.models.neural.parameters import outline_of, restore_weights, save_weights
from fenlei.models.neural.trainer import Plan
from fenlei.models.settings import Between, number, setting
from fenlei.runtime import checks
from fenlei.text.texts import Texts

DEFAULT_ENCODERS = {
    "chinese": "google-bert/bert-base-chinese",
    "english": "google-bert/bert-base-uncased",
    "other": "FacebookAI/xlm-roberta-base",
}
_BASE_WIDTH, _BASE_RATE = 768, 5e-5


@dataclass(frozen=True)
class BertSettings(EncoderSettings, TrainingSettings):
    lr: float | None = setting(
        None, number(1e-8, 10), "The highest learning rate.", Between(1e-5, 2e-4)
    )


class Bert(NetworkModel):
    name = "bert"
    settings: BertSettings
    usual_dropout = 0.1

    encoder: Encoder
    length: int

    def fit(self, data: Examples, seed: int) -> None:
        pick_device(self.settings.device)  # An absent device is refused before any download.
        self.pretrained = load_encoder(self.settings.encoder_for(data.texts, DEFAULT_ENCODERS))
        self.length = self.pretrained.window(self.settings.length)
        super().fit(data, seed)
        del self.pretrained

    def usual_plan(self, data: Examples) -> Plan:
        width, classes = self.pretrained.width, len(data.classes)
        batch = self.settings.batch or (32 if len(data) >= 2000 else 16)
        return Plan(
            # The new layer learns slowly at this rate, and the more so the more classes it has.
            epochs=epochs_for(max(300, 25 * classes), len(data), batch, fewest=2, most=15),
            batch=batch,
            lr=_BASE_RATE * _BASE_WIDTH / width,  # Narrower layers take longer steps.
            patience=3,
            clip=1.0,
            bf16=gains_from_bf16(pick_device(self.settings.device), width),
        )

    def build(self, data: Examples) -> Network:
        self.encoder = deepcopy(self.pretrained)
        # From unit vectors, the new layer would take many epochs to reach sure answers.
        self.encoder.pooling.recipe = replace(self.encoder.pooling.recipe, normalised=False)
        return Network(self.encoder, self.encoder.width, self.dropout, len(data.classes))

    def inputs(self, texts: Texts) -> Windows:
        return self.encoder.windows(texts, self.length)

    def layers(self) -> list[str]:
        return self.encoder.layers(Message("fine-tuned"), self.length)

    @property
    def features(self) -> int:
        return self.encoder.vocabulary

    def state(self) -> checks.State:
        return super().state() | {
            "encoder": self.encoder.state(),
            "length": self.length,
            "output": save_weights(self.network.output),
        }

    @classmethod
    def restore(cls, state: checks.State, classes: int) -> Self:
        model = cls()
        model.encoder = encoder = Encoder.restore(state["encoder"])
        model.length = checks.integer(state["length"], encoder.shortest, encoder.longest)
        network = outline_of(lambda: Network(encoder, encoder.width, 0, classes))
        network.output = restore_weights(lambda: nn.Linear(encoder.width, classes), state["output"])
        model.restore_network(network, state)
        return model
