"""A randomly initialised BERT small enough to build in a test, saved as a Hugging Face folder."""

import string
from pathlib import Path

SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
POSITIONS = 64


def build_tiny_encoder(folder: Path, han: str = "") -> Path:
    """Its vocabulary has ASCII and the characters in `han`, by default the 6,763 of GB 2312."""
    import torch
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
