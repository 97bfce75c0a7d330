"""A pretrained model's files: in a folder, bundled, in the Hugging Face cache, or on the Hub."""

import os
import re
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fenlei.messages import model_errors, terminal
from fenlei.messages.message import Notice
from fenlei.runtime.progress import task

BUNDLED = Path(sys.prefix, "share", "fenlei")
"""Models that came with this installation, each in a folder of its name on the Hub."""

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_SECONDS_TO_ANSWER = 20
_ABSENT = (403, 404)


@dataclass(frozen=True)
class Repository:
    """`source` is a folder, or a name on the Hub. One that is `at_hand` uses no network."""

    source: Path | str
    at_hand: bool = True

    @classmethod
    def named(cls, name: str, signs: Sequence[Sequence[str]]) -> "Repository":
        """It is at hand if it is bundled, or if the cache has every file of one of the `signs`."""
        if is_bundled(name):
            return cls(BUNDLED / name)
        cached = cls(name)
        if any(all(map(cached.file, files)) for files in signs):
            return cached
        _check_reachable(name)
        return cls(name, at_hand=False)

    def file(self, name: str) -> Path | None:
        """One of its files, fetched if need be; None if it has no such file."""
        if isinstance(self.source, Path):
            return self.source / name if (self.source / name).is_file() else None
        if self.at_hand:
            cached = _client().try_to_load_from_cache(self.source, name)
            return Path(cached) if isinstance(cached, str) else None
        try:
            return Path(_client().hf_hub_download(self.source, name))
        except Exception as error:  # The client and its HTTP library share no base class.
            if _status(error) in _ABSENT:
                return None
            raise model_errors.CANNOT_DOWNLOAD(name=self.source, cause=first_line(error)) from error

    def downloading(self, names: Sequence[str]) -> AbstractContextManager[Any]:
        """A task that says what is to be fetched: the first of these files that it has."""
        for name in () if self.at_hand else names:
            with suppress(Exception):  # It lacks this file, or the download will say what is wrong.
                url = _client().hf_hub_url(self.source, name)
                size = _client().get_hf_file_metadata(url, timeout=_SECONDS_TO_ANSWER).size / 1e6
                return task(Notice(terminal.DOWNLOADING, name=self.source, size=size))
        return nullcontext()


def is_bundled(name: str) -> bool:
    return os.path.isdir(BUNDLED / name)  # noqa: PTH112 (pathlib raises on a name that is too long)


def locate(name: str) -> Path | str | None:
    """The file or folder of this name, or else the name if it cannot be a mistyped path."""
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (pathlib raises on an unknown user)
    if os.path.exists(path):  # noqa: PTH110 (pathlib raises on a name that is too long)
        return path.resolve()
    return name if _HUB_NAME.fullmatch(name) and not os.path.lexists(path.parent) else None


def first_line(error: BaseException) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0].rstrip(".")


def _client() -> Any:
    import huggingface_hub.constants

    huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True
    return huggingface_hub


def _status(error: BaseException | None) -> int | None:
    """The HTTP status behind an error, if the Hub gave one."""
    if error is None:
        return None
    status = getattr(getattr(error, "response", None), "status_code", None)
    return status or _status(error.__cause__)


def _check_reachable(name: str) -> None:
    """Ask once, on a thread: the client waits anew for each address and retries for minutes."""
    client = _client()
    failure: Future[Exception | None] = Future()

    def ask() -> None:
        try:
            url = client.hf_hub_url(name, "config.json")
            client.get_hf_file_metadata(url, timeout=_SECONDS_TO_ANSWER)
            failure.set_result(None)
        except Exception as error:
            failure.set_result(None if _status(error) in _ABSENT else error)

    threading.Thread(target=ask, daemon=True).start()
    cause: str = model_errors.NO_ANSWER(seconds=_SECONDS_TO_ANSWER)
    with suppress(TimeoutError):
        if (error := failure.result(_SECONDS_TO_ANSWER)) is None:
            return
        cause = first_line(error)
    raise model_errors.CANNOT_DOWNLOAD(name=name, cause=cause)
