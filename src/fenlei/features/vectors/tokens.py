"""The whole words in a table of token vectors: a model2vec model's, or an encoder's inputs."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from fenlei.features.vectors.table import VectorTable
from fenlei.runtime import checks
from fenlei.text.scripts import Scripts

FILES = ("tokenizer.json", "model.safetensors")
_TABLE = re.compile(r"embeddings|embedding\.weight|(.*\.)?word_embeddings\.weight")
_UNSPACED_WORD = re.compile(f"[{Scripts.FOLDED.unspaced_letters}]+")
_WORD_STARTS = "▁Ġ"


def read_tokens(tokenizer: Path, weights: Path) -> VectorTable:
    with safe_open(weights, "numpy") as file:
        names = file.keys()
        tables = list(filter(_TABLE.fullmatch, names))
        checks.require(tables, "it has no table of token vectors")
        vectors = file.get_tensor(tables[0])
        # In a quantised model2vec model, tokens share rows.
        mapping = file.get_tensor("mapping") if "mapping" in names else np.arange(len(vectors))
    numbered = _whole_words(json.loads(tokenizer.read_bytes())["model"]["vocab"])
    rows = mapping[[number for number, _ in numbered]].astype(np.int64)
    return VectorTable([word for _, word in numbered], rows, vectors)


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
