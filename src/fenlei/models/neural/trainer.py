"""The one training loop: shuffled batches, a validation check each epoch, the best epoch kept."""

import math
import time
from dataclasses import dataclass, field, fields, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fenlei.data.examples import Examples
from fenlei.messages import model_errors
from fenlei.models.neural.batches import (
    Inputs,
    device_of,
    forward,
    outputs,
    pieces,
    sent_to,
    shuffled_batches,
)
from fenlei.models.neural.devices import our_threads, precision
from fenlei.models.neural.parameters import count_parameters
from fenlei.models.settings import Settings
from fenlei.runtime.clock import check_time
from fenlei.runtime.progress import Advance, task

_WARM_UP = 0.06
_STEPS_TIMED, _STEPS_TALLIED_AT_ONCE = 5, 50
_BATCH_ON_A_GPU, _FEWEST_STEPS_ON_A_GPU = 512, 100
_SCORING_COST = 1 / 3  # Of a training step on the same rows.
_SOFTENINGS = (1.0, 0.85, 0.7, 0.6, 0.5, 0.4, 0.3)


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

    @classmethod
    def of(cls, inputs: Inputs, data: Examples) -> "Part":
        return cls(inputs, data.targets.values, data.weights.astype(np.float32))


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
                check_time()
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
