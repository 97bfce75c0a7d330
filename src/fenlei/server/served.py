"""The model that is being served: answering with it, and swapping it when its file is replaced."""

import asyncio
import hashlib
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

from fenlei.classifier import Classifier, load
from fenlei.inference.answers import Prediction
from fenlei.inference.model_file import to_bytes
from fenlei.messages import FenleiError, model_errors, read_errors, terminal
from fenlei.messages.message import respelt
from fenlei.models.blend import is_slow
from fenlei.runtime.files import file_hash, stamp
from fenlei.runtime.progress import shown_by

_SECONDS_BETWEEN_LOOKS = 0.2
_WARMING_TEXTS = ["预热 warming up 123", "Ａ²\n文", ""]


@dataclass(frozen=True)
class Served:
    """A request takes one of these once, so that its answer and its checksum belong together."""

    classifier: Classifier
    checksum: str
    is_quick: bool

    @classmethod
    def of(cls, classifier: Classifier, checksum: str | None = None) -> "Served":
        # The first call of a kernel loads or compiles it, which no request should wait for.
        with shown_by(None):
            for texts in (_WARMING_TEXTS[:1], _WARMING_TEXTS):
                classifier.classify(texts)
                classifier.classify(texts, top=1, explain=True)
        checksum = checksum or hashlib.sha256(to_bytes(classifier.state())).hexdigest()
        predictor = classifier.predictor
        # A pattern can take seconds over one text, and then fails every text that came with it.
        may_stall = is_slow(predictor.model) or predictor.policy.ignore
        return cls(classifier, checksum, not may_stall)

    @classmethod
    def opened(cls, path: Path, device: str | None) -> "Served":
        """From a private copy, since a file that is overwritten while mapped ends the process."""
        if not path.is_file():
            raise model_errors.NO_MODEL_FILE(path=path)
        with TemporaryDirectory(prefix="fenlei-model-") as folder:
            try:
                copy = Path(shutil.copyfile(path, Path(folder) / "model"))
                return cls.of(load(copy, device), file_hash(copy))
            except OSError as error:
                raise read_errors.CANNOT_READ(name=path, cause=error) from error
            except FenleiError as error:
                raise FenleiError(respelt(error.message, str(copy), str(path))) from None


@dataclass
class Slot:
    current: Served
    swaps: int = 0
    refusals: int = 0


class Watcher:
    """Keeps a slot filled with the latest good model at a path."""

    def __init__(self, path: Path, device: str | None, say: Callable[[str], None]) -> None:
        self.path, self.device, self.say = path, device, say
        self._tried = stamp(path)
        self.slot = Slot(Served.opened(path, device))
        self.is_asked, self.stopped = False, Event()

    def watch(self) -> None:
        """A file is taken once it has stopped changing, or at once when `is_asked`."""
        before = self._tried
        while not self.stopped.wait(_SECONDS_BETWEEN_LOOKS):
            now = stamp(self.path)
            if self.is_asked or self._tried != now == before:
                self.is_asked, self._tried = False, now
                self._swap()
            before = now

    def _swap(self) -> None:
        try:
            served = Served.opened(self.path, self.device)
        except Exception as error:  # Whatever is wrong with it, the old model goes on.
            self.slot.refusals += 1
            self.say(terminal.NOT_RELOADED(cause=error))
            return
        if served.checksum != self.slot.current.checksum:
            self.slot.current, self.slot.swaps = served, self.slot.swaps + 1
            self.say(terminal.RELOADED(model=self.path, checksum=served.checksum))


# Small requests that arrive together are classified in one call. None waits for another.


Answered = tuple[Served, list[Prediction]]


class Batcher:
    def __init__(self, slot: Slot) -> None:
        self._slot = slot
        self._waiting: list[tuple[list[str | None], asyncio.Future[Answered]]] = []

    def classify(self, texts: list[str | None]) -> asyncio.Future[Answered]:
        """The answers come once the event loop has run all that is ready now."""
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._answer)
        self._waiting.append((texts, future := loop.create_future()))
        return future

    def _answer(self) -> None:
        waiting = [each for each in self._waiting if not each[1].cancelled()]
        served, self._waiting = self._slot.current, []
        try:
            found = iter(served.classifier.classify([text for own, _ in waiting for text in own]))
        except Exception as error:  # Each request reports it.
            for _, future in waiting:
                future.set_exception(error)
            return
        for texts, future in waiting:
            future.set_result((served, list(islice(found, len(texts)))))
