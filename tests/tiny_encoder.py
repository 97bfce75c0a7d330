"""A randomly initialised BERT small enough to build in a test, saved as a Hugging Face folder."""

import json
import shutil
import string
from pathlib import Path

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
