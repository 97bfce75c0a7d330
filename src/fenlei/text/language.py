"""Which language some texts are in, as far as choosing a pretrained model needs."""

import re

import numpy as np

from fenlei.text.texts import Texts

_ONLY_ENGLISH = re.compile(r"the|and|of|to|for|with|you|my|what|how|this|that|it|is|are|not|can")
_TEXTS_SAMPLED = 1000


def language(texts: Texts) -> str:
    """`chinese`, `english` or `other`."""
    if texts.mostly_chinese():
        sample = "".join(_sample(texts))
        kana = len(re.findall("[\u3040-\u30ff]", sample))
        return "other" if kana > 0.1 * len(sample) else "chinese"
    words = [word for text in _sample(texts) for word in re.findall(r"[^\W\d_]+", text[:1000])]
    english = sum(bool(_ONLY_ENGLISH.fullmatch(word)) for word in words)
    foreign = sum(not word.isascii() for word in words)
    return "english" if english > 0.07 * len(words) and foreign < 0.03 * len(words) else "other"


def _sample(texts: Texts) -> list[str]:
    return texts.take(np.arange(0, len(texts), 1 + len(texts) // _TEXTS_SAMPLED)).normalised()
