"""A randomly initialised BERT small enough to build in a test, saved as a Hugging Face folder."""

import json
import random
import shutil
import string
from pathlib import Path

import samples
import torch
from safetensors.torch import save_file

SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
POSITIONS = 64


def build_tiny_encoder(folder: Path, han: str = "") -> Path:
    """Its vocabulary has ASCII and the characters in `han`, by default the 6,763 of GB 2312."""
    from transformers import BertConfig, BertModel, BertTokenizer

    pairs = (bytes([row, cell]) for row in range(0xB0, 0xF8) for cell in range(0xA1, 0xFF))
    han = han or [found for pair in pairs if len(found := pair.decode("gb2312", "ignore")) == 1]
    spelling = string.ascii_lowercase + string.digits
    tokens = [*SPECIAL, *spelling, *(f"##{each}" for each in spelling), *string.punctuation]
    vocabulary = {token: number for number, token in enumerate([*tokens, "。", "、", *han])}
    config = BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=64,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=POSITIONS,
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        BertModel(config).save_pretrained(folder)
    BertTokenizer(vocab=vocabulary, model_max_length=POSITIONS).save_pretrained(folder)
    return folder


DENSE = torch.linspace(-1, 1, 8 * 64).reshape(8, 64).sin().half().float()


def sentence_model(encoder, folder, pooling, kinds=(), **files):
    shutil.copytree(encoder, folder)
    paths = {"Transformer": "", "Pooling": "1_Pooling"} | {kind: f"2_{kind}" for kind in kinds}
    files |= {
        "modules": [
            {"path": p, "type": f"sentence_transformers.models.{k}"} for k, p in paths.items()
        ],
        "1_Pooling/config": pooling,
        "2_Dense/config": {
            "in_features": 64,
            "out_features": 8,
            "bias": False,
            "activation_function": "torch.nn.modules.activation.Tanh",
        },
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / f"{name}.json").write_text(json.dumps(content))
    save_file({"linear.weight": DENSE}, folder / "2_Dense/model.safetensors")
    return str(folder)


RARE = "".join(map(chr, range(0x5400, 0x5640)))


def knowing_encoder(folder):
    """It knows what `told_by_rare_characters` hides: a character's topic is its number modulo 3."""
    from transformers import BertModel

    han = "".join(sorted(set("".join(samples.unrelated(100))) - set(RARE)))
    network = BertModel.from_pretrained(build_tiny_encoder(folder, han + RARE))
    with torch.no_grad():
        rows = network.get_input_embeddings().weight[-len(RARE) :]
        rows[:] = torch.eye(3).repeat_interleave(16, 1).repeat(len(RARE) // 3, 2)[:, :64]
    network.save_pretrained(folder)
    return str(folder)


def told_by_rare_characters(rows=300, seed=0):
    """A third of the texts have no topic word, only characters that hardly any other text has."""
    rng, (texts, labels) = random.Random(seed), samples.separable(rows, seed)
    half = RARE[: len(RARE) // 2] if seed % 2 else RARE[len(RARE) // 2 :]
    own = [rng.sample(half[at::3], len(half) // 3) for at in range(3)]
    for row in rng.sample(range(rows), rows // 3):
        texts[row] = "".join(rng.sample(samples.FILLER, 2)) + own[row % 3].pop() * 2
    return texts, labels
