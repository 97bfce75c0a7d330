"""A made-up language with far more words than a few labels can show, and vectors for it."""

import json
import random

import msgpack
import numpy as np
from safetensors.numpy import save_file

from fenlei.features.vectors import string_hashes

CLASSES = ["east", "north", "south"]
WORDS_A_CLASS = 60


def words(chinese=True):
    """Each class's words, and then the filler. No two Chinese words share a character."""
    numbers = np.arange(4 * WORDS_A_CLASS).reshape(4, -1).tolist()
    if chinese:
        return [[chr(0x4E00 + 2 * n) + chr(0x4E01 + 2 * n) for n in row] for row in numbers]
    return [["".join(random.Random(n).choices("bcdfghjklm", k=7)) for n in row] for row in numbers]


def rows(count, seed=0, chinese=True, shares=(1, 1, 1)):
    rng, (*own, filler) = random.Random(seed), words(chinese)
    turns = [number for number, share in enumerate(shares) for _ in range(share)]
    numbers = [turns[row % len(turns)] for row in range(count)]
    picked = [rng.sample(rng.sample(own[n], 3) + rng.sample(filler, 2), 5) for n in numbers]
    return [("" if chinese else " ").join(each) for each in picked], [CLASSES[n] for n in numbers]


def codebook():
    return {name: "、".join(own[:2]) for name, own in zip(CLASSES, words(), strict=False)}


def vectors(chinese=True, meaningful=True):
    """Every word, and its vector: near its class's direction, unless they are to mean nothing."""
    listed = [word for own in words(chinese) for word in own]
    table = np.random.default_rng(0).normal(0, 0.2, (len(listed), 12))
    table[np.arange(len(listed)), np.arange(len(listed)) // WORDS_A_CLASS] += meaningful
    return listed, table.astype(np.float32)


def write_text(path, listed, table, header=True):
    lines = [" ".join([word, *map(str, row)]) for word, row in zip(listed, table, strict=True)]
    path.write_text("\n".join([f"{len(lines)} {table.shape[1]}"] * header + lines), "utf-8")
    return path


def write_spacy(folder, listed, table):
    (folder / "vocab").mkdir(parents=True)
    (folder / "vocab/strings.json").write_text(json.dumps(["no vector", *sorted(listed)]))
    keys = dict(zip(string_hashes(listed).tolist(), range(len(listed))[::-1], strict=True))
    (folder / "vocab/key2row").write_bytes(msgpack.packb(keys))
    with (folder / "vocab/vectors").open("wb") as file:
        np.save(file, table[::-1])
    return folder


def write_model2vec(folder, listed, table, unigram=False):
    folder.mkdir(parents=True)
    tokens = ["[UNK]", "##" + listed[-1], *listed]
    vocabulary = {token: number for number, token in enumerate(tokens)}
    if unigram:
        vocabulary = [["<unk>", 0], ["ing", 0], *([f"▁{word}", -1] for word in listed)]
    (folder / "tokenizer.json").write_text(json.dumps({"model": {"vocab": vocabulary}}))
    save_file({"embeddings": np.concatenate([table[:2], table])}, folder / "model.safetensors")
    return folder
