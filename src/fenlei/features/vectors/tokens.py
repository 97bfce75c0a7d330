"""The whole words in a table of token vectors: a model2vec model's, or an encoder's inputs."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import deserialize, safe_open

from fenlei.features.vectors.table import VectorTable
from fenlei.runtime import checks
from fenlei.runtime.hub import Repository
from fenlei.text.scripts import Scripts

FILES = ("tokenizer.json", "model.safetensors")
STATIC_FILES = ("modules.json", *(f"0_StaticEmbedding/{name}" for name in FILES))
_TABLE = re.compile(r"embeddings|embedding\.weight|(.*\.)?word_embeddings\.weight")
_UNSPACED_WORD = re.compile(f"[{Scripts.FOLDED.unspaced_letters}]+")
_WORD_STARTS = "▁Ġ"


def static_folder(files: Repository) -> str | None:
    """Where a sentence-transformers model of static vectors keeps them; None for any other."""
    listing = files.file("modules.json")
    modules = json.loads(listing.read_bytes()) if listing else []
    is_static = modules and modules[0]["type"].endswith(".StaticEmbedding")
    return modules[0]["path"] if is_static else None


def read_tokens(tokenizer: Path, weights: Path) -> VectorTable:
    with safe_open(weights, "numpy") as file:
        names = file.keys()
        tables = list(filter(_TABLE.fullmatch, names))
        checks.require(tables, "it has no table of token vectors")
        is_bfloat = file.get_slice(tables[0]).get_dtype() == "BF16"
        vectors = _bfloat16(weights, tables[0]) if is_bfloat else file.get_tensor(tables[0])
        # In a quantised model2vec model, tokens share rows.
        mapping = file.get_tensor("mapping") if "mapping" in names else np.arange(len(vectors))
    numbered = _whole_words(json.loads(tokenizer.read_bytes())["model"]["vocab"])
    rows = mapping[[number for number, _ in numbered]].astype(np.int64)
    return VectorTable([word for _, word in numbered], rows, vectors)


def _bfloat16(weights: Path, name: str) -> np.ndarray:
    """NumPy has no such type. It is the upper half of a float32."""
    tensor = dict(deserialize(weights.read_bytes()))[name]
    halves = np.frombuffer(tensor["data"], "<u2").reshape(tensor["shape"])
    return (halves.astype(np.uint32) << 16).view(np.float32)


def _whole_words(vocabulary: dict[str, int] | list[list[Any]]) -> list[tuple[int, str]]:
    """The tokens that can start a word, by their numbers, which roughly follow frequency."""
    if isinstance(vocabulary, list):
        vocabulary = {token: number for number, (token, _) in enumerate(vocabulary)}
    tokens = sorted((number, token) for token, number in vocabulary.items() if token)
    if sum(token[0] in _WORD_STARTS for _, token in tokens) < len(tokens) / 10:
        return tokens  # WordPiece marks the other pieces, which then match no word.
    return [
        (number, token.lstrip(_WORD_STARTS))
        for number, token in tokens
        if token[0] in _WORD_STARTS or _UNSPACED_WORD.fullmatch(token)
    ]
