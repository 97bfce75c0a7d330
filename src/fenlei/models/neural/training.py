"""The one training loop: shuffled batches, a validation check each epoch, the best epoch kept."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fenlei.messages import model_errors
from fenlei.models.neural.batches import (
    Inputs,
    device_of,
    forward,
    outputs,
    pieces,
    shuffled_batches,
)
from fenlei.models.neural.devices import our_threads, precision
from fenlei.models.neural.parameters import count_parameters
from fenlei.runtime.progress import Advance, task

OPTIMISERS = ("adam", "rmsprop", "sgd")
SCHEDULES = ("falling", "constant")
_WARM_UP = 0.06
_SCORING_COST = 1 / 3  # Of a training step on the same rows.
_SOFTENINGS = (1.0, 0.85, 0.7, 0.6, 0.5, 0.4, 0.3)


@dataclass(frozen=True)
class Plan:
    """How to train. `clip` bounds the gradient's length; 0 leaves it alone."""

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
        self.optimiser = _optimiser(network, plan)
        steps = plan.epochs * math.ceil(len(training.targets) / plan.batch)
        self.schedule = torch.optim.lr_scheduler.LambdaLR(
            self.optimiser, lambda step: _rate(plan.schedule, step, steps)
        )

    def run(self, title: str, validation: Part | None, epochs: int | None = None) -> History:
        """Train, and leave the network at its best epoch: the last one, without `validation`."""
        epochs = epochs or self.plan.epochs
        work = float(self.training.inputs.sizes.sum())
        work += _SCORING_COST * validation.inputs.sizes.sum() if validation else 0
        history, least_loss, best_weights = History(), math.inf, None
        step = self.training.inputs.sizes.mean() * self.plan.batch * count_parameters(self.network)
        with task(title, epochs * work) as advance, our_threads(step):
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

    def _epoch(self, advance: Advance) -> tuple[float, float]:
        """The mean loss and the accuracy, each row taken as it was when its batch came."""
        inputs, targets, weights = self.training
        device = device_of(self.network)
        totals = torch.zeros(2, device=device)
        self.network.train()
        for batch in shuffled_batches(inputs.sizes, self.plan.batch, self.random):
            self.optimiser.zero_grad()
            for rows in pieces(inputs, batch):
                wanted, worth = (
                    torch.from_numpy(each[rows]).to(device) for each in (targets, weights)
                )
                with precision(device, self.plan.bf16):
                    scores = forward(self.network, inputs.batch(rows, self.random))
                (total_loss(scores, wanted, worth, self.plan.smoothing) / len(batch)).backward()
                scores = scores.detach()
                totals += torch.stack([total_loss(scores, wanted, worth), _hits(scores, wanted)])
            if self.plan.clip:
                nn.utils.clip_grad_norm_(self.network.parameters(), self.plan.clip)
            self.optimiser.step()
            self.schedule.step()
            advance(float(inputs.sizes[batch].sum()))
        loss, accuracy = (total / len(targets) for total in totals.tolist())
        return loss, accuracy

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
        return all(weights.isfinite().all() for weights in self.network.parameters())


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
    return {name: value.to("cpu", copy=True) for name, value in network.state_dict().items()}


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
    groups = [
        {"params": [each for each in weights if each.ndim > 1], "weight_decay": plan.weight_decay},
        {"params": [each for each in weights if each.ndim <= 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, plan.lr, fused=True)
