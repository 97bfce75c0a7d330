"""From an encoder's states to one vector, as a sentence-transformers model defines it."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from fenlei.messages import Message
from fenlei.models.neural.parameters import restore_weights, save_weights
from fenlei.runtime import checks
from fenlei.runtime.hub import Repository

_WIDEST = 1 << 16
_ACTIVATIONS = {
    kind.__name__: kind for kind in (nn.Identity, nn.Tanh, nn.ReLU, nn.GELU, nn.Sigmoid)
}


def _weighted_mean(states: Tensor, weights: Tensor, power: float = 1) -> Tensor:
    return (states * weights[..., None]).sum(1) / weights.sum(1, keepdim=True).clamp(min=1) ** power


def _places(inside: Tensor) -> Tensor:
    return inside * torch.arange(1, inside.shape[1] + 1, device=inside.device)


# Each mode's older name in a configuration, and its function. Several are joined in this order.
_MODES: dict[str, tuple[str, Callable[[Tensor, Tensor], Tensor]]] = {
    "cls": ("cls_token", lambda states, inside: states[:, 0]),
    "max": (
        "max_tokens",
        lambda states, inside: states.masked_fill(~inside[..., None], -1e9).amax(1),
    ),
    "mean": ("mean_tokens", _weighted_mean),
    "mean_sqrt_len_tokens": ("mean_sqrt_len_tokens", partial(_weighted_mean, power=0.5)),
    "weightedmean": (
        "weightedmean_tokens",
        lambda states, inside: _weighted_mean(states, _places(inside)),
    ),
    "lasttoken": (
        "lasttoken",
        lambda states, inside: states[range(len(states)), _places(inside).argmax(1)],
    ),
}


@dataclass(frozen=True)
class Recipe:
    """Each of `dense` is a layer's inputs, outputs, whether it has a bias, and its activation."""

    modes: tuple[str, ...] = ("mean",)
    prompt: str = ""
    pools_prompt: bool = True
    dense: tuple[tuple[int, int, bool, str], ...] = ()
    normalised: bool = False


class Pooling(nn.Module):
    def __init__(self, recipe: Recipe, width: int) -> None:
        super().__init__()
        checks.require(recipe.modes and set(recipe.modes) <= set(_MODES), "its pooling is unknown")
        self.recipe, self.width, self.layers = recipe, width * len(recipe.modes), nn.Sequential()
        for inputs, outputs, has_bias, activation in recipe.dense:
            fits = inputs == self.width and activation in _ACTIVATIONS
            checks.require(fits, "its pooling is unknown")
            self.width = checks.integer(outputs, 1, _WIDEST)
            self.layers.extend([nn.Linear(inputs, outputs, has_bias), _ACTIVATIONS[activation]()])

    def forward(self, states: Tensor, inside: Tensor) -> Tensor:
        pooled = torch.cat([_MODES[mode][1](states, inside) for mode in self.recipe.modes], 1)
        vectors = self.layers(pooled).float()
        return nn.functional.normalize(vectors) if self.recipe.normalised else vectors

    def describe(self, window: int) -> list[str]:
        pooled = Message("mean over tokens, in windows of {window}", window=window)
        if self.recipe.modes != ("mean",):
            modes = self.recipe.modes
            pooled = Message("{modes} pooling, in windows of {window}", modes=modes, window=window)
        return [pooled, *(Message("dense {size}", size=each[1]) for each in self.recipe.dense)]

    def state(self) -> checks.State:
        return asdict(self.recipe) | {"weights": save_weights(self)}

    @classmethod
    def restore(cls, state: checks.State, width: int) -> "Pooling":
        recipe = Recipe(
            tuple(state["modes"]),
            str(state["prompt"]),
            bool(state["pools_prompt"]),
            tuple(map(tuple, state["dense"])),
            bool(state["normalised"]),
        )
        return restore_weights(lambda: cls(recipe, width), state["weights"])


def read_pooling(files: Repository, width: int) -> tuple[Pooling, int | None]:
    """The model's own pooling and length. Any other encoder gets the mean, and no length."""
    modules = _json(files, "modules.json")
    if not modules:
        return Pooling(Recipe(), width), None
    kinds = [module["type"].rpartition(".")[2] for module in modules]
    normalised = kinds[-1] == "Normalize"
    dense = modules[2 : len(modules) - normalised]
    usual = ["Transformer", "Pooling", *["Dense"] * len(dense), *["Normalize"] * normalised]
    checks.require(kinds == usual, "its pooling is unknown")
    pooling, *layers = (
        _json(files, f"{each['path']}/config.json") for each in [modules[1], *dense]
    )
    recipe = Recipe(
        _modes(pooling),
        _prompt(_json(files, "config_sentence_transformers.json")),
        pooling.get("include_prompt", True),
        tuple(map(_dense_layer, layers)),
        normalised,
    )
    made = Pooling(recipe, width)
    for module, linear in zip(dense, list(made.layers)[::2], strict=True):
        weights = _weights(files, module["path"])
        linear.load_state_dict(
            {name.removeprefix("linear."): each for name, each in weights.items()}
        )
    return made, _json(files, "sentence_bert_config.json").get("max_seq_length")


def _json(files: Repository, name: str) -> Any:
    path = files.file(name)
    return json.loads(path.read_bytes()) if path else {}


def _modes(config: dict[str, Any]) -> tuple[str, ...]:
    if named := config.get("pooling_mode"):
        return (named,) if isinstance(named, str) else tuple(named)
    return tuple(mode for mode, (old, _) in _MODES.items() if config.get(f"pooling_mode_{old}"))


def _prompt(config: dict[str, Any]) -> str:
    prompts = {name.lower(): text for name, text in (config.get("prompts") or {}).items()}
    return prompts.get("classification") or prompts.get(
        str(config.get("default_prompt_name")).lower(), ""
    )


def _dense_layer(config: dict[str, Any]) -> tuple[int, int, bool, str]:
    activation = config.get("activation_function", "Tanh").rpartition(".")[2]
    return config["in_features"], config["out_features"], config.get("bias", True), activation


def _weights(files: Repository, folder: str) -> dict[str, Tensor]:
    if path := files.file(f"{folder}/model.safetensors"):
        return load_file(path)
    path = files.file(f"{folder}/pytorch_model.bin")
    checks.require(path, "some of its weights are missing")
    return torch.load(str(path), "cpu", weights_only=True)
