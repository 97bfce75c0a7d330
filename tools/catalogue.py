"""Bring the Chinese catalogue up to date with the source, and compile it: `make messages`."""

import ast
import io
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from babel.messages import Catalog
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po

SOURCE = Path(__file__).resolve().parent.parent / "src" / "fenlei"
PO = SOURCE / "messages" / "locale" / "zh" / "LC_MESSAGES" / "fenlei.po"
MO = PO.with_suffix(".mo")
# The functions that take a message, and which of their arguments it is.
KEYWORDS = {
    "Message": 0,
    "Template": 0,
    "ErrorTemplate": 0,
    "FindingTemplate": 0,
    "setting": 2,
    "require": 1,
}
_UNDATED = datetime(2026, 1, 1, tzinfo=UTC)


def calls() -> Iterator[tuple[str, str, ast.Call]]:
    """Each call in the source, with its file and the function's name."""
    for path in sorted(SOURCE.rglob("*.py")):
        nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        for call in sorted((n for n in nodes if isinstance(n, ast.Call)), key=lambda n: n.lineno):
            name = getattr(call.func, "id", getattr(call.func, "attr", ""))
            yield path.relative_to(SOURCE).as_posix(), name, call


def updated() -> Catalog:
    """The source's messages, with the Chinese that the catalogue has for them."""
    with PO.open("rb") as file:
        known = read_po(file)
    dates = {"creation_date": _UNDATED, "revision_date": _UNDATED}
    catalogue = Catalog("zh", "fenlei", "# fenlei in Chinese.", "fenlei", fuzzy=False, **dates)
    for path, name, call in calls():
        place = KEYWORDS.get(name, len(call.args))
        if place < len(call.args) and isinstance(english := call.args[place], ast.Constant):
            old = known.get(english.value)
            catalogue.add(english.value, old.string if old else "", [(path, None)]).flags.clear()
    return catalogue


def compiled(catalogue: Catalog) -> bytes:
    write_mo(mo := io.BytesIO(), catalogue)
    return mo.getvalue()


if __name__ == "__main__":
    catalogue = updated()
    with PO.open("wb") as file:
        write_po(file, catalogue, width=100)
    MO.write_bytes(compiled(catalogue))
    for message in catalogue:
        if not message.string:
            print(f"No Chinese yet: {message.id}")
