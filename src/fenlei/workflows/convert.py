"""`fenlei convert`: any readable data as a clean file of texts and labels."""

import re
from typing import IO

import polars as pl

from fenlei.data.dataset import Dataset
from fenlei.data.options import ReadOptions
from fenlei.io.formats.lines import FASTTEXT_PREFIX
from fenlei.io.inputs import Source
from fenlei.io.write.output import FORMATS, Output, check_format, opened, write_table
from fenlei.messages import read_notes, teacher_notes, write_errors
from fenlei.reading.read import read_with

CONVERT_FORMATS = (*FORMATS, "fasttext")
_has_tag = re.compile(rf"(?<!\S){FASTTEXT_PREFIX}").search


def convert(
    source: Source,
    output: Output,
    options: ReadOptions | None = None,
    *,
    format: str | None = None,
    language: str = "en",
) -> Dataset:
    """Write the columns `text`, `label` and `group`, where they exist. Returns what was read."""
    format = check_format(output, format, CONVERT_FORMATS)
    data = read_with(source, options or ReadOptions(), labelled=None)
    if data.machine:
        raise teacher_notes.CANNOT_CONVERT()
    if format == "fasttext":
        with opened(output) as file:
            _write_fasttext(data, file)
        return data
    columns = {"text": data.texts, "label": data.labels, "group": data.groups}
    frame = pl.DataFrame(
        {name: values for name, values in columns.items() if values is not None},
        schema_overrides={"label": pl.List(pl.String)} if data.multilabel else None,
    )
    write_table(frame, output, format=format, language=language)
    return data


def _write_fasttext(data: Dataset, file: IO[bytes]) -> None:
    labels = [
        [found] if isinstance(found, str) else found for found in data.labels or [[]] * len(data)
    ]
    tags = _tags({label for found in labels for label in found}, data.notes)
    for row, text, found in zip(data.rows, data.texts, labels, strict=True):
        if _has_tag(text):
            raise write_errors.TAG_IN_TEXT(row=row, tag=FASTTEXT_PREFIX)
        line = " ".join([*(tags[label] for label in found), *text.split()])
        file.write(f"{line}\n".encode())


def _tags(labels: set[str], notes: list[str]) -> dict[str, str]:
    """A tag ends at a space or a comma."""
    names = {label: re.sub(r"[\s,]+", "_", label) for label in sorted(labels)}
    changed = [label for label, name in names.items() if name != label]
    if len(set(names.values())) < len(names):
        raise write_errors.TAGS_COLLIDE(labels=list(map(repr, changed[:5])))
    if changed:
        notes.append(read_notes.TAGS_RESPELT(example=names[changed[0]]))
    return {label: FASTTEXT_PREFIX + name for label, name in names.items()}
