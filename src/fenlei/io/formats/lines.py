"""Formats with one text a line: plain text, fastText's, and any that a pattern describes."""

import re
from collections.abc import Callable, Iterable, Iterator

import polars as pl

from fenlei.io.table import Table, numbered
from fenlei.messages import read_errors, read_notes
from fenlei.text.patterns import Matcher, pattern_fault

FASTTEXT_PREFIX = "__label__"
_LEADING_TAG = re.compile(r"\s*__label__([^\s,]+)(?:\s*,)?[ \t]*")
_TAG = re.compile(r"(?<!\S)__label__(\S+)")
_LINE_END = re.compile(r"\r*\n|\r")


def lines_of(text: str) -> list[str]:
    """Lines as an editor numbers them; `str.splitlines` also breaks at form feeds and the like."""
    lines = _LINE_END.split(text) if "\r" in text else text.split("\n")
    return lines if lines[-1] else lines[:-1]


def read_plain(name: str, blocks: Iterable[bytes]) -> Iterator[Table]:
    for lines, rows in numbered_lines(blocks):
        frame = pl.DataFrame({"text": lines}, {"text": pl.String})
        yield Table(name, frame, rows, fixed_columns=True)


def is_fasttext(sample: str) -> bool:
    lines = [line for line in lines_of(sample)[:100] if line.strip()]
    if lines and "label" in re.split(r'[,\t;|"]', lines[0].lower()):
        return False  # A table with a header, whose labels have kept their prefix.
    return sum(bool(_TAG.search(line)) for line in lines) * 2 > len(lines)


def read_fasttext(name: str, blocks: Iterable[bytes]) -> Iterator[Table]:
    """The `label` column holds lists."""
    return _read_parsed(name, blocks, _split_tags, pl.List(pl.String), read_notes.NO_TAG())


def read_pattern(name: str, blocks: Iterable[bytes], pattern: str) -> Iterator[Table]:
    expression = _compile(pattern)

    def split(line: str) -> tuple[str | None, str | None]:
        match = expression.search(line)
        return (match["text"], match.groupdict().get("label")) if match else (line, None)

    for table in _read_parsed(name, blocks, split, pl.String(), read_notes.NO_MATCH()):
        if "label" not in expression.groups:
            table.frame = table.frame.drop("label")
        yield table


def numbered_lines(blocks: Iterable[bytes]) -> Iterator[tuple[list[str], pl.Series]]:
    first = 1
    for block in blocks:
        lines = lines_of(block.decode())
        yield lines, numbered(len(lines), first)
        first += len(lines)


def _read_parsed(
    name: str,
    blocks: Iterable[bytes],
    split: Callable[[str], tuple[str | None, object]],
    label_type: pl.DataType,
    no_label_reason: str,
) -> Iterator[Table]:
    for lines, rows in numbered_lines(blocks):
        texts, labels = zip(*map(split, lines), strict=True)
        frame = pl.DataFrame(
            {"text": texts, "label": labels}, {"text": pl.String, "label": label_type}
        )
        yield Table(name, frame, rows, fixed_columns=True, no_label_reason=no_label_reason)


def _split_tags(line: str) -> tuple[str, list[str] | None]:
    labels, start = [], 0
    while tag := _LEADING_TAG.match(line, start):
        labels.append(tag[1])
        start = tag.end()
    text = line[start:].rstrip(" \t")
    if FASTTEXT_PREFIX in text:  # As in fastText, a tag may stand anywhere.
        labels += _TAG.findall(text)
        text = _TAG.sub("", text).strip()
    return text, labels or None


def _compile(pattern: str) -> Matcher:
    # Most other languages write a named group without the P.
    pattern = re.sub(r"\(\?<(?=label>|text>)", "(?P<", pattern)
    if fault := pattern_fault(pattern):
        raise read_errors.BAD_PATTERN(cause=fault)
    expression = Matcher(pattern)
    if "text" not in expression.groups:
        raise read_errors.PATTERN_WITHOUT_GROUPS()
    return expression
