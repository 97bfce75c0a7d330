"""What every trained network shares: its settings, its validation part and the training loop."""

import math
import time
from abc import abstractmethod
from dataclasses import dataclass, field, fields, replace
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fenlei.data.examples import Examples
from fenlei.data.splits import Split, Splitting
from fenlei.messages import Message, Template, model_errors
from fenlei.models.base import Description, HeldOut, Model
from fenlei.models.neural.batches import (
    Inputs,
    Network,
    device_of,
    forward,
    outputs,
    pieces,
    sent_to,
    shuffled_batches,
)
from fenlei.models.neural.devices import device_setting, our_threads, pick_device, precision, seeded
from fenlei.models.neural.parameters import count_parameters, round_to_half
from fenlei.models.settings import Between, Settings, choice, integer, number, setting
from fenlei.runtime import checks
from fenlei.runtime.progress import Advance, task
from fenlei.text.texts import Texts

OPTIMISERS = ("adam", "rmsprop", "sgd")
SCHEDULES = ("falling", "constant")
_WARM_UP = 0.06
_STEPS_TIMED, _STEPS_TALLIED_AT_ONCE = 5, 50
_BATCH_ON_A_GPU, _FEWEST_STEPS_ON_A_GPU = 512, 100
_SCORING_COST = 1 / 3  # Of a training step on the same rows.
_SOFTENINGS = (1.0, 0.85, 0.7, 0.6, 0.5, 0.4, 0.3)

_FEWEST_ROWS_TO_CUT = 40
_SMALL_DATA = 2000  # Below this, the validation rows are too dear to leave out of the model.
_MOST_VALIDATION_ROWS = 4000
_SGD_GAIN = 50  # Plain gradient steps are far shorter than Adam's at the same rate.


# The one training loop: shuffled batches, a validation check each epoch, the best epoch kept.


@dataclass(frozen=True)
class Plan:
    """How to train. `clip` bounds the gradient's length; 0 leaves it alone. With Adam, the
    output layer can have a rate of its own."""

    epochs: int
    batch: int
    lr: float
    patience: int
    optimiser: str = "adam"
    schedule: str = "falling"
    weight_decay: float = 0.01
    smoothing: float = 0.0
    clip: float = 0.0
    bf16: bool = False
    output_lr: float | None = None

    def as_set(self, settings: Settings, rows: int, device: torch.device) -> "Plan":
        """With what the settings say. A GPU takes as long over a small batch as over a large one,
        so there the usual batch and rate grow, as far as the rows leave enough steps."""
        given = {each.name: getattr(settings, each.name, None) for each in fields(Plan)}
        plan = self
        if device.type == "cuda" and not given["batch"]:
            batch = max(self.batch, min(rows // _FEWEST_STEPS_ON_A_GPU // 32 * 32, _BATCH_ON_A_GPU))
            plan = replace(self, batch=batch, lr=self.lr * math.sqrt(batch / self.batch))
        return replace(plan, **{key: value for key, value in given.items() if value is not None})


class Part(NamedTuple):
    inputs: Inputs
    targets: np.ndarray
    weights: np.ndarray


@dataclass
class History:
    """Each measure by epoch; the epoch kept, counted from 1; and that epoch's validation scores."""

    curves: dict[str, list[float]] = field(default_factory=dict)
    best_epoch: int = 0
    scores: np.ndarray | None = None

    def record(self, part: str, loss: float, accuracy: float) -> None:
        self.curves.setdefault(f"{part} loss", []).append(loss)
        self.curves.setdefault(f"{part} accuracy", []).append(accuracy)


class Trainer:
    def __init__(self, network: nn.Module, plan: Plan, training: Part, seed: int) -> None:
        self.network, self.plan, self.training = network, plan, training
        self.random = np.random.default_rng(seed)
        self.device, self.optimiser = device_of(network), _optimiser(network, plan)
        self.learning = [each for each in network.parameters() if each.requires_grad]
        steps = plan.epochs * math.ceil(len(training.targets) / plan.batch)
        self.schedule = torch.optim.lr_scheduler.LambdaLR(
            self.optimiser, lambda step: _rate(plan.schedule, step, steps)
        )

    def run(
        self, title: str, validation: Part | None, epochs: int | None = None, worth: float = 0
    ) -> History:
        """Train, and leave the network at its best epoch: the last one, without `validation`."""
        epochs = epochs or self.plan.epochs
        work = float(self.training.inputs.sizes.sum())
        work += _SCORING_COST * validation.inputs.sizes.sum() if validation else 0
        history, least_loss, best_weights = History(), math.inf, None
        step = self.training.inputs.sizes.mean() * self.plan.batch * count_parameters(self.network)
        with task(title, epochs * work, worth) as advance, our_threads(step):
            for epoch in range(1, epochs + 1):
                loss, accuracy = self._epoch(advance)
                if not (math.isfinite(loss) and self._is_finite()):
                    break
                history.record("training", loss, accuracy)
                scores, loss = self._validate(validation, history, advance)
                if validation is None or loss < least_loss:
                    history.best_epoch, history.scores, least_loss = epoch, scores, loss
                    best_weights = _copy_weights(self.network)
                elif epoch - history.best_epoch >= self.plan.patience:
                    break
        if best_weights is None:
            raise model_errors.DIVERGED(lr=self.plan.lr)
        self.network.load_state_dict(best_weights)
        self.network.eval().zero_grad()
        return history

    def seconds_a_row(self) -> float:
        """By a few steps, which change the network."""
        sizes, seconds = self.training.inputs.sizes, []
        batches = shuffled_batches(sizes, self.plan.batch, self.random)[:_STEPS_TIMED]
        with our_threads():
            for batch in batches:
                started = time.perf_counter()
                self._step(batch)[-1][1].cpu()
                seconds.append((time.perf_counter() - started) / sizes[batch].sum())
        return float(np.median(seconds) * sizes.mean())

    def _epoch(self, advance: Advance) -> tuple[float, float]:
        """The mean loss and the accuracy, each row taken as it was when its batch came."""
        inputs, targets, weights = self.training
        batches, totals = shuffled_batches(inputs.sizes, self.plan.batch, self.random), np.zeros(2)
        self.network.train()
        for first in range(0, len(batches), _STEPS_TALLIED_AT_ONCE):
            scored = []
            for batch in batches[first : first + _STEPS_TALLIED_AT_ONCE]:
                scored += self._step(batch)
                advance(float(inputs.sizes[batch].sum()))
            rows = np.concatenate([own for own, _ in scored])
            scores = torch.cat([own for _, own in scored]).cpu()
            wanted, worth = (torch.from_numpy(each[rows]) for each in (targets, weights))
            totals += total_loss(scores, wanted, worth).item(), _hits(scores, wanted).item()
        loss, accuracy = (totals / len(targets)).tolist()
        return loss, accuracy

    def _step(self, batch: np.ndarray) -> list[tuple[np.ndarray, Tensor]]:
        """Returns its rows with their scores. Nothing here waits for a GPU to finish."""
        inputs, targets, weights = self.training
        scored = []
        self.optimiser.zero_grad()
        for rows in pieces(inputs, batch, self.device):
            wanted, worth = (sent_to(self.device, each[rows]) for each in (targets, weights))
            with precision(self.device, self.plan.bf16):
                scores = forward(self.network, inputs.batch(rows, self.random), self.device)
            (total_loss(scores, wanted, worth, self.plan.smoothing) / len(batch)).backward()
            scored.append((rows, scores.detach()))
        if self.plan.clip:
            nn.utils.clip_grad_norm_(self.learning, self.plan.clip)
        self.optimiser.step()
        self.schedule.step()
        return scored

    def _validate(
        self, validation: Part | None, history: History, advance: Advance
    ) -> tuple[np.ndarray | None, float]:
        """The scores, and their loss once softened as calibration would soften them.

        The plain loss rises with overconfidence while accuracy still improves.
        """
        if validation is None:
            return None, math.inf
        classes = self.network.get_parameter("output.bias").numel()
        found = outputs(
            self.network.eval(),
            validation.inputs,
            classes,
            lambda size: advance(size * _SCORING_COST),
        )
        scores, wanted, worth = map(
            torch.from_numpy, (found, validation.targets, validation.weights)
        )
        losses = [
            total_loss(scores * each, wanted, worth).item() / len(found) for each in _SOFTENINGS
        ]
        history.record("validation", losses[0], _hits(scores, wanted).item() / len(found))
        return found, min(losses)

    def _is_finite(self) -> bool:
        return bool(torch.stack([weights.isfinite().all() for weights in self.learning]).all())


def total_loss(scores: Tensor, targets: Tensor, weights: Tensor, smoothing: float = 0.0) -> Tensor:
    if targets.ndim == 2:
        return functional.binary_cross_entropy_with_logits(
            scores, targets.float(), weights[:, None], reduction="sum"
        )
    return weights @ functional.cross_entropy(
        scores, targets.long(), reduction="none", label_smoothing=smoothing
    )


def _hits(scores: Tensor, targets: Tensor) -> Tensor:
    """How many rows have the right class first; for multi-label, one of their classes."""
    first = scores.argmax(1)
    right = targets.gather(1, first[:, None]) if targets.ndim == 2 else first == targets
    return right.sum().float()


def _copy_weights(network: nn.Module) -> dict[str, Tensor]:
    return {name: value.clone() for name, value in network.state_dict().items()}


def _rate(schedule: str, step: int, steps: int) -> float:
    """The share of the learning rate to use: it rises briefly, then falls evenly to nothing."""
    if schedule == "constant":
        return 1.0
    warm = math.ceil(_WARM_UP * steps)
    return min((step + 1) / warm, (steps - step) / (steps - warm + 1))


def _optimiser(network: nn.Module, plan: Plan) -> torch.optim.Optimizer:
    weights = list(network.parameters())
    if plan.optimiser == "rmsprop":
        return torch.optim.RMSprop(weights, plan.lr, alpha=0.9, eps=1e-7)
    if plan.optimiser == "sgd":
        return torch.optim.SGD(weights, plan.lr, momentum=0.9)
    alike: dict[tuple[float, float], list[Tensor]] = {}
    for name, each in network.named_parameters():
        lr = plan.output_lr if plan.output_lr and name.startswith("output.") else plan.lr
        alike.setdefault((lr, plan.weight_decay * (each.ndim > 1)), []).append(each)
    groups = [
        {"params": own, "lr": lr, "weight_decay": decay} for (lr, decay), own in alike.items()
    ]
    return torch.optim.AdamW(groups, plan.lr, fused=True)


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
        return Part(self.inputs(data.texts), data.targets.values, data.weights.astype(np.float32))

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
