"""Reading and labelling an uploaded file.

This runs in a process of its own: workbooks are parsed under the GIL, which would stall every
other request, and a file that exhausts the memory then takes only that process with it.
"""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fenlei.classifier import load
from fenlei.data.options import ReadOptions, by_class
from fenlei.inference.predictions import Selection
from fenlei.io.sources import extension, refuse_oversized_packing
from fenlei.messages import FenleiError, server_errors
from fenlei.messages.message import respelt
from fenlei.reading.preview import preview_sheets
from fenlei.server.guard import for_the_page
from fenlei.server.schemas import Column, Labelling, Preview, Reading
from fenlei.workflows.predict import PredictOptions, label_file

_EXAMPLES = 3


@dataclass(frozen=True)
class Upload:
    """The files of one request. Of the sender's file name, only a plain extension is in a path."""

    folder: Path
    name: str

    @property
    def source(self) -> Path:
        kind = extension(self.name)
        return self.folder / (f"upload.{kind}" if re.fullmatch("[a-z]{1,8}", kind) else "upload")

    @property
    def model(self) -> Path:
        return self.folder / "model"

    @property
    def labelled(self) -> Path:
        return self.folder / "labelled"


def preview(upload: Upload, reading: Reading, trained_columns: Sequence[str]) -> Preview:
    options = ReadOptions(sheet=reading.sheet, encoding=reading.encoding)
    with reading_of(upload):
        tables, first = preview_sheets(str(upload.source), options, trained_columns)
    main = next(each for each in tables if each.is_data)
    return Preview(
        columns=[
            Column(name=name, examples=list(filter(None, cells))[:_EXAMPLES])
            for name, cells in main.columns.items()
        ],
        text=main.text,
        sheets=first.sheets,
        sheet=first.sheet and (reading.sheet or first.sheet),
        encoding=next(iter(first.encodings), None),
        tables=tables,
    )


def label(upload: Upload, labelling: Labelling, device: str | None) -> dict[str, Any]:
    """Write `upload.labelled`, and return a summary."""
    reading = ReadOptions(labelling.text, sheet=labelling.sheet, encoding=labelling.encoding)
    selection = Selection.of(
        labelling.probability, by_class(labelling.threshold, "threshold"), labelling.only
    )
    options = PredictOptions(
        labelling.target_accuracy,
        reading=reading,
        language=labelling.lang,
        selection=selection,
        sheets=labelling.sheets,
    )
    classifier = load(upload.model, device)
    with reading_of(upload):
        labelled = label_file(classifier, upload.source, upload.labelled, options, labelling.format)
    return labelled.to_dict() | {
        "labels": list(labelled.tally.labels().items()),
        "notes": [for_the_page(as_sent(note, upload)) for note in labelled.notes],
    }


@contextmanager
def reading_of(upload: Upload) -> Iterator[None]:
    """Errors name the file as its sender knows it."""
    # Libraries spool sheets to temporary files, which must go when the upload does.
    usual, tempfile.tempdir = tempfile.tempdir, str(upload.folder)
    try:
        refuse_oversized_packing(str(upload.source))
        yield
    except FenleiError as error:
        if error.asks == "text":  # The reader's own words quote cells.
            raise server_errors.UNCLEAR_TEXT_COLUMN() from None
        error.args = (as_sent(error.message, upload),)
        raise error from None
    finally:
        tempfile.tempdir = usual


def as_sent(message: str, upload: Upload) -> str:
    return respelt(respelt(message, str(upload.source), upload.name), str(upload.folder), "")
