"""Which language some texts are in, as far as choosing a pretrained model needs."""

import re

import numpy as np

from fenlei.text.scripts import SOUTHEAST_ASIAN, is_japanese
from fenlei.text.texts import Texts

_ONLY_ENGLISH = re.compile(r"the|and|of|to|for|with|you|my|what|how|this|that|it|is|are|not|can")
_TEXTS_SAMPLED = 1000


def language(texts: Texts) -> str:
    """`chinese`, `english` or `other`."""
    if texts.mostly_chinese():
        is_other = is_japanese("".join(_sample(texts))) or is_southeast_asian(texts)
        return "other" if is_other else "chinese"
    words = [word for text in _sample(texts) for word in re.findall(r"[^\W\d_]+", text[:1000])]
    english = sum(bool(_ONLY_ENGLISH.fullmatch(word)) for word in words)
    foreign = sum(not word.isascii() for word in words)
    return "english" if english > 0.07 * len(words) and foreign < 0.03 * len(words) else "other"


def is_southeast_asian(texts: Texts) -> bool:
    """Whether they are in Thai or its like, which has no spaces but several letters a syllable."""
    sample = "".join(text[:1000] for text in _sample(texts))
    return len(re.findall(f"[{SOUTHEAST_ASIAN}]", sample)) > 0.3 * len(sample)


def _sample(texts: Texts) -> list[str]:
    return texts.take(np.arange(0, len(texts), 1 + len(texts) // _TEXTS_SAMPLED)).normalised()
