"""Fine-tuning the lower layers of a pretrained encoder, for a cascade."""

import math
from copy import deepcopy
from dataclasses import replace

import numpy as np
import torch
from torch import nn

from fenlei.data.examples import Examples
from fenlei.features.projection import unit_rows
from fenlei.features.windows import Windows
from fenlei.messages import cascade_messages
from fenlei.models.cascade import DEFAULT_ENCODERS
from fenlei.models.encoder_settings import Tuning
from fenlei.models.neural.batches import Network, outputs
from fenlei.models.neural.devices import CPU, gains_from_bf16, our_threads, pick_device, seeded
from fenlei.models.neural.encoder import Encoder, load_encoder
from fenlei.models.neural.network import epochs_for
from fenlei.models.neural.parameters import count_parameters
from fenlei.models.neural.quantising import quantised
from fenlei.models.neural.trainer import Part, Plan, Trainer
from fenlei.models.quantised import Quantised
from fenlei.models.self_training import spread
from fenlei.runtime.progress import task
from fenlei.text.texts import Texts

_MOST_LAYER_WEIGHTS = 45e6  # Half of BERT-base. Its seventh and eighth layers added nothing.
_FROZEN_SHARE = 1 / 3
_RATE, _RATE_WITH_GUESSES, _OUTPUT_RATE = 1e-4, 7e-5, 1e-3
_NARROW = 384  # Narrower layers take longer steps.
_ROWS_FOR_MEANS, _ROWS_A_CLASS_FOR_MEANS = 600, 20
_FIRST_SPREAD = 2.0
_HIDDEN_SHARE = 0.15


class FineTuner:
    """It can go on learning from one set of rows after another."""

    def __init__(self, settings: Tuning, typical: Texts, classes: int, seed: int) -> None:
        self.settings, self.seed, self.device = settings, seed, pick_device(settings.device)
        self.encoder_name = settings.encoder_for(typical, DEFAULT_ENCODERS)
        self.encoder = deepcopy(load_encoder(self.encoder_name))
        self.length = self.encoder.window(settings.length)
        self.weights_run = _cut_and_freeze(self.encoder, settings.depth)
        self.encoder.pooling.recipe = replace(self.encoder.pooling.recipe, normalised=False)
        with seeded(seed):
            self.network = Network(self.encoder, self.encoder.width, 0.0, classes)
        self.quantised()  # An encoder that cannot be saved is refused before the long work.
        self.is_new = True

    def plan(self, rows: int, has_guesses: bool) -> Plan:
        settings = self.settings
        batch = settings.batch or (32 if rows >= 1000 else 16)
        # The more classes, the longer the new layer takes to part them.
        classes = self.network.output.out_features
        steps = max(250, 8 * classes) if has_guesses else max(350, 15 * classes)
        epochs = epochs_for(steps, rows, batch, fewest=1 if has_guesses else 2, most=8)
        plan = Plan(
            epochs,
            batch,
            (_RATE_WITH_GUESSES if has_guesses else _RATE) * max(1, _NARROW / self.encoder.width),
            patience=1,
            smoothing=0.1,
            clip=1.0,
            bf16=gains_from_bf16(self.device, self.encoder.width),
            output_lr=_OUTPUT_RATE,
        )
        return plan.as_set(settings, rows, self.device)

    def seconds_a_row(self, data: Examples) -> float:
        """To learn from a row like these once, timed on a copy."""
        network = deepcopy(self.network)
        trainer = Trainer(network, self.plan(len(data), False), self._part(data, False), self.seed)
        return trainer.seconds_a_row()

    def learn(self, data: Examples, has_guesses: bool = False, worth: float = 0) -> None:
        """`has_guesses` says that many of the labels are a model's own."""
        title = cascade_messages.FINE_TUNING(rows=len(data))
        with seeded(self.seed, self.device), our_threads():
            if self.is_new:
                self._start_from_class_means(data)
            plan, part = self.plan(len(data), has_guesses), self._part(data, has_guesses)
            Trainer(self.network, plan, part, self.seed).run(title, None, worth=worth)
        self.is_new = False

    def scores(self, texts: Texts) -> np.ndarray:
        return self._outputs(self.network, texts, self.network.output.out_features)

    def quantised(self) -> Quantised:
        with our_threads():
            made = quantised(self.encoder, self.network.to(CPU).output, self.length)
        self.network.to(self.device)
        return made

    def _part(self, data: Examples, has_guesses: bool) -> Part:
        windows = self.encoder.windows(data.texts, self.length)
        if has_guesses and (mask := self.encoder.tokens.mask):
            windows = _Masked(windows, mask)
        return Part.of(windows, data)

    def _outputs(self, network: nn.Module, texts: Texts, width: int) -> np.ndarray:
        windows = self.encoder.windows(texts, self.length).shortened(2)
        with task(cascade_messages.READING(count=len(texts)), windows.sizes.sum()) as advance:
            return np.nan_to_num(outputs(network.eval(), windows, width, advance))

    def _start_from_class_means(self, data: Examples) -> None:
        """From a random output layer, the first steps would spoil the pretrained weights."""
        most = min(max(_ROWS_FOR_MEANS, _ROWS_A_CLASS_FOR_MEANS * len(data.classes)), 6000)
        rows = data.take(np.sort(np.random.default_rng(self.seed).permutation(len(data))[:most]))
        vectors = self._outputs(self.encoder, rows.texts, self.encoder.width)
        centre = vectors.mean(axis=0)
        weights = unit_rows(rows.targets.matrix().T @ (vectors - centre))
        weights *= _FIRST_SPREAD / max(spread((vectors - centre) @ weights.T), 1e-3)
        bias = -weights @ centre
        if data.targets.multilabel:
            shares = (data.targets.sizes() + 0.5) / (len(data) + 1)
            bias += np.log(shares / (1 - shares)) - _FIRST_SPREAD * (1 - 2 * shares)
        with torch.no_grad():
            self.network.output.weight.copy_(torch.from_numpy(weights))
            self.network.output.bias.copy_(torch.from_numpy(bias))


class _Masked(Windows):
    """With tokens hidden, the encoder cannot learn a guess from the one word that led to it."""

    def __init__(self, windows: Windows, mask: int) -> None:
        vars(self).update(vars(windows))
        self.mask = mask

    def batch(
        self, rows: np.ndarray, random: np.random.Generator | None = None
    ) -> tuple[np.ndarray, ...]:
        tokens, lengths, counts = super().batch(rows, random)
        if random is not None:
            places, (before, after) = np.arange(tokens.shape[1]), map(len, self.frame)
            is_text = (places >= before) & (places < lengths[:, None] - after)
            tokens[is_text & (random.random(tokens.shape) < _HIDDEN_SHARE)] = self.mask
        return tokens, lengths, counts


def _cut_and_freeze(encoder: Encoder, depth: int | None) -> int:
    """Keep the first layers, and let only the upper of those learn. Returns how many weights a
    token goes through. Freezing costs no accuracy, and neither does doing without dropout."""
    transformer, config = encoder.transformer, encoder.transformer.config
    for module in transformer.modules():
        if isinstance(module, nn.Dropout):
            module.p = 0.0
    lists = (each for each in transformer.modules() if isinstance(each, nn.ModuleList))
    layers = next((each for each in lists if len(each) == config.num_hidden_layers), None)
    if layers is None:  # ALBERT's share their weights.
        return 12 * config.hidden_size**2 * config.num_hidden_layers
    del layers[depth or max(1, int(_MOST_LAYER_WEIGHTS / count_parameters(layers[0]))) :]
    config.num_hidden_layers = len(layers)
    transformer.requires_grad_(False)
    layers[math.floor(_FROZEN_SHARE * len(layers)) :].requires_grad_(True)
    return count_parameters(layers)
