"""The routes that take a file as their body."""

import json
import re
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, TypeVar

import anyio
from anyio import to_process, to_thread
from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import FileResponse, StreamingResponse

from fenlei.io.sources import unpacked_name
from fenlei.messages import server_errors
from fenlei.server import uploads
from fenlei.server.metrics import Metrics
from fenlei.server.schemas import MAX_UPLOAD_BYTES, Labelling, Preview, Reading
from fenlei.server.served import Slot
from fenlei.server.uploads import Upload

SUMMARY_HEADER = "Fenlei-Summary"
_PROCESSES = 2
_SUMMARY_LABELS = 12
_HEADER_BYTES = 12_000  # Clients refuse headers of 16 KB.
_FORM = "multipart/form-data"
_FILE_BODY = {
    "requestBody": {
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}

Result = TypeVar("Result")


def private_folder() -> Iterator[Path]:
    """Removed when the response has been sent, however the request ends."""
    with TemporaryDirectory(prefix="fenlei-upload-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


Folder = Annotated[Path, Depends(private_folder)]


class Processes:
    """Runs work on a file in one of a few other processes."""

    def __init__(self) -> None:
        self._limiter = anyio.CapacityLimiter(_PROCESSES)

    async def __call__(self, work: Callable[..., Result], *arguments: Any) -> Result:
        try:
            return await to_process.run_sync(
                work, *arguments, cancellable=True, limiter=self._limiter
            )
        except (anyio.BrokenWorkerProcess, MemoryError):
            raise server_errors.READING_STOPPED() from None


def file_routes(slot: Slot, metrics: Metrics, device: str | None) -> APIRouter:
    routes = APIRouter(max_body_size=MAX_UPLOAD_BYTES)
    apart = Processes()

    @routes.post("/columns", openapi_extra=_FILE_BODY)
    async def columns(
        request: Request, reading: Annotated[Reading, Query()], folder: Folder
    ) -> Preview:
        """A file's sheets and columns, and the likely text column."""
        upload = await receive(request, Upload(folder, reading.name))
        return await apart(
            uploads.preview, upload, reading, slot.current.classifier.predictor.about.text_columns
        )

    @routes.post("/label", openapi_extra=_FILE_BODY, response_class=FileResponse)
    async def label(
        request: Request, labelling: Annotated[Labelling, Query()], folder: Folder
    ) -> Response:
        """The file as `fenlei predict` writes it, with a JSON summary in `Fenlei-Summary`.

        With `Accept: multipart/form-data`, the body has the whole `summary` and the `file`.
        """
        upload = await receive(request, Upload(folder, labelling.name))
        # From memory, since the file that was served may have been retrained since.
        served = slot.current
        await to_thread.run_sync(served.classifier.save, upload.model)
        summary = await apart(uploads.label, upload, labelling, device)
        metrics.count_file(summary)
        labels = summary["labels"]
        summary |= {
            "labels": labels[:_SUMMARY_LABELS],
            "classes": len(labels),
            "checksum": served.checksum,
        }
        headers = {SUMMARY_HEADER: _as_header(summary), "Cache-Control": "no-store"}
        if request.headers.get("accept") == _FORM:
            return _as_form(summary, upload.labelled, headers)
        stem = re.sub(r"[^\w\- ]", "_", Path(unpacked_name(labelling.name)).stem)
        return FileResponse(
            upload.labelled,
            media_type="application/octet-stream",
            filename=f"{stem}-labelled.{labelling.format}",
            headers=headers,
        )

    return routes


def _as_header(summary: dict[str, Any]) -> str:
    """With the notes that fit. `more_notes` counts the others."""
    notes, room = [], _HEADER_BYTES - len(json.dumps(summary | {"notes": []}))
    for note in summary["notes"]:
        if (size := len(json.dumps(note)) + 2) <= room:
            notes.append(note)
            room -= size
    return json.dumps(summary | {"notes": notes, "more_notes": len(summary["notes"]) - len(notes)})


def _as_form(summary: dict[str, Any], file: Path, headers: dict[str, str]) -> Response:
    boundary = secrets.token_hex()

    def parts() -> Iterator[str | bytes]:
        part = f"--{boundary}\r\nContent-Disposition: form-data; name="
        yield f'{part}"summary"\r\n\r\n{json.dumps(summary)}\r\n'
        yield f'{part}"file"; filename="labelled"\r\nContent-Type: application/octet-stream\r\n\r\n'
        with file.open("rb") as content:
            yield from iter(lambda: content.read(2**20), b"")
        yield f"\r\n--{boundary}--\r\n"

    return StreamingResponse(parts(), 200, headers, f"{_FORM}; boundary={boundary}")


async def receive(request: Request, upload: Upload) -> Upload:
    if request.headers.get("content-type", "").lower().startswith(_FORM):
        raise server_errors.SENT_AS_FORM()  # Or the form's own lines would be read as rows.
    async with await anyio.open_file(upload.source, "wb") as file:
        async for chunk in request.stream():
            await file.write(chunk)
    return upload
