"""The record of how an output was made, by which a folder's prediction resumes."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from fenlei.messages import Message
from fenlei.runtime.files import replacing

_STORED = ("recipe", "input", "output", "replaces", "summary")


@dataclass(frozen=True)
class Receipt:
    """SHA-256 hashes of the model with its options (`recipe`), the input and the output.

    A receipt is written before its output is moved into place. `replaces` is the output that was
    there then, so that a stop between the two steps leaves no file that looks like a stranger's.
    """

    recipe: str = ""
    input: str = ""
    output: str = ""
    replaces: str | None = None
    summary: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> Self:
        """A missing or damaged receipt is a blank one, which vouches for nothing."""
        try:
            stored = json.loads(path.read_bytes(), object_hook=Message.from_json)
            return cls(*(stored[key] for key in _STORED))
        except (OSError, ValueError, TypeError, LookupError):
            return cls()

    def write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as temporary:
            stored = {key: getattr(self, key) for key in _STORED}
            temporary.write_text(json.dumps(stored, default=str), encoding="ascii")

    def is_current(self, recipe: str, input: str, output: str | None) -> bool:
        return (self.recipe, self.input, self.output) == (recipe, input, output)

    def wrote(self, output: str) -> bool:
        return output in (self.output, self.replaces)
