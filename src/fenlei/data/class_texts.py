"""Each class in words, to be read like a text of that class."""

from collections.abc import Sequence
from typing import Any

from fenlei.data.class_tree import ClassTree
from fenlei.text.scripts import Scripts
from fenlei.text.texts import Texts


def class_texts(codebook: ClassTree, classes: Sequence[Any], chinese: bool) -> Texts:
    described = {str(label): text for label, text in codebook.descriptions.items()}
    return Texts([_words(str(each), described.get(str(each), ""), chinese) for each in classes])


def _words(name: str, description: str, chinese: bool) -> str:
    name = "".join(each if each.isalpha() or Scripts.FOLDED.is_mark(each) else " " for each in name)
    # A code such as `sports` would match only stray letters in Chinese texts.
    is_code = description and Texts([name]).mostly_chinese() != chinese
    return description if is_code else f"{name} {description}".strip()
