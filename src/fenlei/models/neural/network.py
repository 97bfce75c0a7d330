"""What every trained network shares: its settings, its validation part and its file."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import torch

from fenlei.data.examples import Examples
from fenlei.data.splits import Split, Splitting
from fenlei.messages import Message, Template
from fenlei.models.base import Description, HeldOut, Model
from fenlei.models.encoder_settings import device_setting
from fenlei.models.neural.batches import (
    Inputs,
    Network,
    outputs,
)
from fenlei.models.neural.devices import our_threads, pick_device, seeded
from fenlei.models.neural.parameters import count_parameters, round_to_half
from fenlei.models.neural.trainer import History, Part, Plan, Trainer
from fenlei.models.settings import Between, Settings, choice, integer, number, setting
from fenlei.runtime import checks
from fenlei.runtime.progress import task
from fenlei.text.texts import Texts

OPTIMISERS = ("adam", "rmsprop", "sgd")
SCHEDULES = ("falling", "constant")

_FEWEST_ROWS_TO_CUT = 40
_SMALL_DATA = 2000  # Below this, the validation rows are too dear to leave out of the model.
_MOST_VALIDATION_ROWS = 4000
_SGD_GAIN = 50  # Plain gradient steps are far shorter than Adam's at the same rate.


@dataclass(frozen=True)
class TrainingSettings(Settings):
    epochs: int | None = setting(None, integer(1, 10_000), "Most passes over the rows.")
    batch: int | None = setting(None, integer(1), "Rows in each step.", (16, 32, 64, 128))
    lr: float | None = setting(
        None, number(1e-8, 10), "The highest learning rate.", Between(5e-4, 1e-2)
    )
    optimiser: str = setting("adam", choice(*OPTIMISERS), "How the weights are updated.")
    schedule: str = setting("falling", choice(*SCHEDULES), "How the learning rate changes.")
    patience: int | None = setting(
        None, integer(1), "Stop after this many epochs with no gain on the validation rows."
    )
    dropout: float | None = setting(
        None, number(0, 0.95), "Share of the units dropped in training.", (0.1, 0.2, 0.3, 0.5)
    )
    device: str = device_setting()


class NetworkModel(Model):
    settings: TrainingSettings
    usual_dropout: ClassVar[float]

    network: Network
    history: History

    @abstractmethod
    def build(self, data: Examples) -> Network:
        """Learn the vocabulary from `data`, and make an untrained network."""

    @abstractmethod
    def inputs(self, texts: Texts) -> Inputs: ...

    @abstractmethod
    def usual_plan(self, data: Examples) -> Plan:
        """How to train on this much data, where the settings do not say."""

    @abstractmethod
    def layers(self) -> list[str]:
        """A line for each layer below the output."""

    @property
    @abstractmethod
    def features(self) -> int: ...

    @property
    def dropout(self) -> float:
        return self.usual_dropout if self.settings.dropout is None else self.settings.dropout

    def fit(self, data: Examples, seed: int) -> None:
        plan, split = self._plan(data), _validation_split(data, seed)
        self.held_out = None
        self.prepare(data)  # Now, so as not to wait on the thread pool while holding the seed.
        if split is None:
            self.history = self._train(data, None, plan, seed)
            return
        self.history = self._train(data.take(split[0]), data.take(split[1]), plan, seed)
        assert self.history.scores is not None
        self.held_out = HeldOut(split[1], self.history.scores)
        if len(data) < _SMALL_DATA:
            self._train(data, None, plan, seed, self.history.best_epoch)

    def _plan(self, data: Examples) -> Plan:
        plan = self.usual_plan(data)
        if self.settings.optimiser == "sgd":
            plan = replace(plan, lr=plan.lr * _SGD_GAIN)
        return plan.as_set(self.settings, len(data), pick_device(self.settings.device))

    def _train(
        self,
        data: Examples,
        validation: Examples | None,
        plan: Plan,
        seed: int,
        epochs: int | None = None,
    ) -> History:
        device = pick_device(self.settings.device)
        with seeded(seed, device), our_threads():
            self.network = self.build(data)
            _start_from_class_shares(self.network, data)
            trainer = Trainer(self.network.to(device), plan, self._part(data), seed)
            title = Message("Training {model} on {rows:,} rows", model=self.name, rows=len(data))
            history = trainer.run(title, self._part(validation) if validation else None, epochs)
            round_to_half(self.network)
        return history

    def _part(self, data: Examples) -> Part:
        return Part.of(self.inputs(data.texts), data)

    def scores(self, texts: Texts) -> np.ndarray:
        classes = self.network.output.out_features
        if not len(texts):
            return np.empty((0, classes), np.float32)
        inputs = self.inputs(texts)
        with task(
            Message("Running {model}", model=self.name), float(inputs.sizes.sum())
        ) as advance:
            return np.nan_to_num(outputs(self.network, inputs, classes, advance))

    def use_device(self, name: str) -> None:
        """Move to `auto`, `cpu`, `cuda`, `cuda:N` or `mps`."""
        self.network.to(pick_device(name))

    def describe(self) -> Description:
        epochs = len(self.history.curves["training loss"])
        last = Template("dense {size}, as after epoch {best} of {epochs}")
        size = self.network.output.out_features
        layers = [*self.layers(), last(size=size, best=self.history.best_epoch, epochs=epochs)]
        parameters = count_parameters(self.network)
        return Description(layers, self.features, parameters, self.history.curves)

    def state(self) -> checks.State:
        curves = [{"name": name, "values": values} for name, values in self.history.curves.items()]
        return {"curves": curves, "best_epoch": self.history.best_epoch}

    def restore_network(self, network: Network, state: checks.State) -> None:
        curves = {str(each["name"]): list(map(float, each["values"])) for each in state["curves"]}
        best_epoch = checks.integer(state["best_epoch"], 1, len(curves["training loss"]))
        self.network, self.history = network.eval(), History(curves, best_epoch)


def usual_batch(rows: int) -> int:
    return 16 if rows < 1000 else 32 if rows < 5000 else 64 if rows < 40_000 else 128


def epochs_for(steps: int, rows: int, batch: int, fewest: int, most: int) -> int:
    """The epochs that make about this many steps."""
    return int(np.clip(round(steps / -(-rows // batch)), fewest, most))


def _validation_split(data: Examples, seed: int) -> Split | None:
    if len(data) < _FEWEST_ROWS_TO_CUT:
        return None
    share = 0.2 if len(data) < _SMALL_DATA else min(0.1, _MOST_VALIDATION_ROWS / len(data))
    splits = Splitting(holdout=share).split(data, seed)
    if not splits:
        return None
    fitted, held = splits[0]
    # The network must see every class, even one that has a single group.
    is_needed = data.targets[held].matrix() @ (data.targets[fitted].sizes() == 0) > 0
    return None if is_needed.all() else (np.union1d(fitted, held[is_needed]), held[~is_needed])


def _start_from_class_shares(network: Network, data: Examples) -> None:
    """Otherwise the first epochs go on learning that most of many labels are rare."""
    shares = (data.targets.sizes() + 0.5) / (len(data) + 1)
    bias = (
        np.log(shares / (1 - shares)) if data.targets.multilabel else np.log(shares * len(shares))
    )
    with torch.no_grad():
        network.output.bias.copy_(torch.from_numpy(bias))
