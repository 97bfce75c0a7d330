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
    kind.__name__: kind
    for kind in (nn.Identity, nn.Tanh, nn.ReLU, nn.GELU, nn.Sigmoid, nn.SiLU, nn.LeakyReLU, nn.ELU)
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
    # What `cls` means where the prompt is left out.
    "first": ("", lambda states, inside: states[range(len(states)), inside.int().argmax(1)]),
}


@dataclass(frozen=True)
class Recipe:
    """Each of `dense` is a layer's inputs, outputs, whether it has a bias, and its activation.

    The layers numbered in `residual` add their input to their output. `gap` stands between the
    prompt and the text. A prompt that is not pooled takes `overreach` more tokens along, since
    sentence-transformers counts its last space as one. `kept` is the vector's greatest width.
    """

    modes: tuple[str, ...] = ("mean",)
    prompt: str = ""
    pools_prompt: bool = True
    dense: tuple[tuple[int, int, bool, str], ...] = ()
    normalised: bool = False
    residual: tuple[int, ...] = ()
    gap: str = ""
    overreach: int = 0
    kept: int | None = None


class Pooling(nn.Module):
    def __init__(self, recipe: Recipe, width: int) -> None:
        super().__init__()
        checks.require(recipe.modes and set(recipe.modes) <= set(_MODES), "its pooling is unknown")
        self.recipe, self.width, self.layers = recipe, width * len(recipe.modes), nn.Sequential()
        self.skips = nn.ModuleDict()
        for at, (inputs, outputs, has_bias, activation) in enumerate(recipe.dense):
            fits = inputs == self.width and activation in _ACTIVATIONS
            checks.require(fits, "its pooling is unknown")
            self.width = checks.integer(outputs, 1, _WIDEST)
            self.layers.extend([nn.Linear(inputs, outputs, has_bias), _ACTIVATIONS[activation]()])
            if at in recipe.residual:
                skip = nn.Identity() if inputs == outputs else nn.Linear(inputs, outputs, False)
                self.skips[str(at)] = skip
        if recipe.kept is not None:
            self.width = min(self.width, checks.integer(recipe.kept, 1, _WIDEST))

    def forward(self, states: Tensor, inside: Tensor) -> Tensor:
        pooled = torch.cat([_MODES[mode][1](states, inside) for mode in self.recipe.modes], 1)
        for at in range(len(self.recipe.dense)):
            output = self.layers[2 * at + 1](self.layers[2 * at](pooled))
            pooled = output + self.skips[str(at)](pooled) if str(at) in self.skips else output
        vectors = pooled.float()
        vectors = nn.functional.normalize(vectors) if self.recipe.normalised else vectors
        return vectors[:, : self.width]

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
            tuple(state.get("residual", ())),
            str(state.get("gap", "")),
            checks.integer(state.get("overreach", 0), 0, _WIDEST),
            state.get("kept"),
        )
        return restore_weights(lambda: cls(recipe, width), state["weights"])


def read_pooling(files: Repository, width: int, tokenizer: Any) -> tuple[Pooling, int | None]:
    """The model's own pooling and length. Any other encoder gets the mean, and no length."""
    modules = [each for each in _json(files, "modules.json") if _kind(each) != "Dropout"]
    if not modules:
        return Pooling(Recipe(), width), None
    kinds = list(map(_kind, modules))
    normalised = kinds[-1] == "Normalize"
    dense = modules[2 : len(modules) - normalised]
    usual = ["Transformer", "Pooling", *["Dense"] * len(dense), *["Normalize"] * normalised]
    checks.require(kinds == usual, "its pooling is unknown")
    pooling, *later = (_json(files, f"{each['path']}/config.json") for each in modules[1:])
    wiring = {each.get(f"module_{end}_name") for each in later for end in ("input", "output")}
    checks.require(wiring <= {None, "sentence_embedding"}, "its pooling is unknown")
    whole, layers = _json(files, "config_sentence_transformers.json"), later[: len(dense)]
    prompt, pools_prompt = _prompt(whole), pooling.get("include_prompt", True)
    renamed = {"cls": "first"} if prompt and not pools_prompt else {}
    recipe = Recipe(
        tuple(renamed.get(mode, mode) for mode in _modes(pooling)),
        prompt,
        pools_prompt,
        tuple(map(_dense_layer, layers)),
        normalised,
        tuple(at for at, layer in enumerate(layers) if layer.get("use_residual")),
        _gap(prompt, tokenizer),
        max(len(tokenizer.tokenize(prompt)) - len(tokenizer.tokenize(prompt.strip())), 0),
        whole.get("truncate_dim"),
    )
    made = Pooling(recipe, width)
    for at, module in enumerate(dense):
        parts = {"linear": made.layers[2 * at], "residual": dict(made.skips.items()).get(str(at))}
        own = nn.ModuleDict({name: part for name, part in parts.items() if part is not None})
        own.load_state_dict(_weights(files, module["path"]))
    return made, _length(_json(files, "sentence_bert_config.json"), tokenizer)


def _kind(module: dict[str, Any]) -> str:
    return module["type"].rpartition(".")[2]


def _length(config: dict[str, Any], tokenizer: Any) -> int:
    """Older models state it. Newer ones keep it in the tokenizer, and may read texts as a chat."""
    checks.require("message" not in config.get("modality_config", ()), "it reads texts as a chat")
    options = config.get("processing_kwargs") or {}
    limits = [options.get(part, {}).get("max_length") for part in ("text", "common")]
    return next(filter(None, [*limits, config.get("max_seq_length"), tokenizer.model_max_length]))


def _gap(prompt: str, tokenizer: Any) -> str:
    """The prompt's last space, if the tokenizer makes it part of the text's first word."""
    gap = prompt[len(prompt.rstrip()) :]
    apart = [*tokenizer.tokenize(prompt.strip()), *tokenizer.tokenize("a")]
    return "" if tokenizer.tokenize(f"{prompt}a") == apart else gap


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
