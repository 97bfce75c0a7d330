"""The classes that a user has named, and what each one means."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from fenlei.text.texts import Texts


@dataclass(frozen=True)
class Codebook:
    """`descriptions` has every class, with "" for one that has only its name."""

    descriptions: Mapping[Any, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.descriptions)

    def beyond(self, classes: Sequence[Any]) -> list[Any]:
        """Its classes that are not among these. A file's "1" is the label 1."""
        known = set(map(str, classes))
        return [label for label in self.descriptions if str(label) not in known]

    def lacking(self, classes: Sequence[Any]) -> list[Any]:
        own = set(map(str, self.descriptions))
        return [label for label in classes if str(label) not in own]

    def wording(self, classes: Sequence[Any], chinese: bool) -> Texts:
        """Each class in words, to be read like a text of that class."""
        described = {str(label): text for label, text in self.descriptions.items()}
        return Texts([_words(str(each), described.get(str(each), ""), chinese) for each in classes])


def _words(name: str, description: str, chinese: bool) -> str:
    name = re.sub(r"[\W\d_]+", " ", name)
    # A code such as `sports` would match only stray letters in Chinese texts.
    is_code = description and Texts([name]).mostly_chinese() != chinese
    return description if is_code else f"{name} {description}".strip()
