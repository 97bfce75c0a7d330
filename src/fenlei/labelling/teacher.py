"""Asking a language model about texts, several at a time, and paying for no answer twice."""

import hashlib
import json
import os
import threading
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from fenlei.labelling.llm_client import Client, LanguageModel, Reply
from fenlei.labelling.prompt import Prompt
from fenlei.messages import FenleiError, llm_messages, write_errors
from fenlei.messages.llm_messages import Outage, Refusal
from fenlei.runtime.progress import check_wanted
from fenlei.text.identifiers import masked
from fenlei.text.normalise import normalise

KEPT_ANSWERS = ".llm-answers"
"""The name of the file that keeps them, in the folder that a run writes to."""

_LONGEST_TEXT = 8000  # In bytes of UTF-8, which follow tokens more closely than characters do.
_LOCAL_REQUESTS, _REMOTE_REQUESTS = 4, 8
_MOST_FAILURES_IN_A_ROW, _MOST_UNCLEAR = 4, 50
_SECONDS_BETWEEN_LOOKS = 0.2
_SECONDS_FOR_THE_LAST_REPLIES = 3

OnAnswer = Callable[[int, Any], None]
"""Takes a text's position and its label, which is None if it got none."""


@dataclass
class Usage:
    """What became of the different texts. Those with `no_class` are among `asked` and `kept`."""

    asked: int = 0
    kept: int = 0
    no_class: int = 0
    failed: int = 0
    cut: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    uncounted: int = 0
    failure: str = ""

    def to_dict(self) -> dict[str, int]:
        return {name: own for name, own in vars(self).items() if isinstance(own, int)}

    def notes(self) -> list[str]:
        notes = (
            (self.no_class, llm_messages.NO_CLASS(count=self.no_class)),
            (self.failed, llm_messages.SOME_FAILED(count=self.failed, cause=self.failure)),
            (self.cut, llm_messages.CUT(count=self.cut, size=_LONGEST_TEXT)),
            (self.uncounted, llm_messages.UNCOUNTED(count=self.uncounted)),
        )
        return [note for count, note in notes if count]

    def sentence(self) -> str:
        return llm_messages.USED(**self.to_dict())


class KeptAnswers:
    """A line for each answer: a hash of the request, and the label. Lines are only ever added, so
    a killed run spoils at most its last, and several runs can share the file."""

    def __init__(self, path: Path) -> None:
        self.path, self.labels, self._writing = path, dict[str, Any](), threading.Lock()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            # Opened for writing too, to fail before anything is paid for.
            with path.open("a+b") as file:
                file.seek(0)
                for line in file:
                    with suppress(ValueError, TypeError):
                        self.labels.update([json.loads(line)])
        except OSError as error:
            raise write_errors.CANNOT_WRITE(path=path, cause=error) from error

    def add(self, request: str, label: Any) -> None:
        # The break comes first, to end a line that a killed run left unfinished.
        line = b"\n" + json.dumps([request, label]).encode()
        try:
            with self._writing, self.path.open("ab") as file:
                file.write(line)
        except OSError as error:
            raise write_errors.CANNOT_WRITE(path=self.path, cause=error) from error
        self.labels[request] = label


class Teacher:
    """A language model with its prompt. Its answers are kept in `folder`."""

    def __init__(self, llm: LanguageModel, prompt: Prompt, folder: str | os.PathLike[str]) -> None:
        self.llm, self.prompt, self.usage = llm, prompt, Usage()
        self._opening = [
            turn | {"content": masked(turn["content"])} if turn["role"] == "user" else turn
            for turn in prompt.opening()
        ]
        self._hash = hashlib.sha256(json.dumps([llm.url, llm.name, self._opening]).encode())
        self._kept = KeptAnswers(Path(folder) / KEPT_ANSWERS)
        self._classes = {str(label): label for label in prompt.classes}
        self._settled: dict[str, Any] = {}
        self._client = Client(llm, prompt.schema())
        self._failures_in_a_row = 0

    def close(self) -> None:
        """Drop the connections. It can still be asked."""
        self._client.close()

    def has_answer(self, text: str) -> bool:
        return bool(self._kept.labels) and self._request(text) in self._kept.labels

    def kept(self, text: str) -> Any:
        """The label that a text has without a request, or None."""
        return self._typed(self._kept.labels.get(self._request(text)))

    def ask(self, texts: Sequence[str], on_answer: OnAnswer | None = None) -> list[Any]:
        """Each text's label, or None. `on_answer` is called in this thread, once for each text.

        A fault that is not one text's own raises, and so does an exception in `on_answer`.
        """
        labels, places = [None] * len(texts), dict[str, list[int]]()
        for at, text in enumerate(texts):
            places.setdefault(self._request(text), []).append(at)

        def settle(request: str) -> None:
            if request not in self._settled:
                self._settled[request] = label = self._typed(self._kept.labels.get(request))
                self.usage.no_class += label is None and request in self._kept.labels
            for at in places[request]:
                labels[at] = self._settled[request]
                if on_answer:
                    on_answer(at, labels[at])

        waiting = {}
        for request, own in places.items():
            if request in self._settled or request in self._kept.labels:
                self.usage.kept += request not in self._settled
                settle(request)
            else:
                waiting[request] = texts[own[0]]
        with closing(self._replies(waiting)) as replies:
            for request in replies:
                settle(request)
        return labels

    def check_answered(self) -> None:
        """A few texts may all have failed without making a long enough run to stop at."""
        if self.usage.failed and not (self.usage.asked or self.usage.kept):
            raise FenleiError(self.usage.failure)

    def check_understood(self) -> None:
        """Stop before a whole budget goes on replies that give no label."""
        unclear = self.usage.no_class
        if unclear >= _MOST_UNCLEAR and all(label is None for label in self._settled.values()):
            raise llm_messages.NEVER_A_CLASS(count=unclear, file=self._kept.path)

    def _replies(self, waiting: dict[str, str]) -> Generator[str, None, None]:
        """Each request, as it ends. The very first goes alone, so a wrong key costs only one."""
        jobs, stopped = SimpleQueue[str](), threading.Event()
        ended = SimpleQueue[tuple[str, Reply | Exception]]()
        threads: list[threading.Thread] = []
        for request in waiting:
            jobs.put(request)

        def work() -> None:
            with suppress(Empty):
                while not stopped.is_set():
                    request = jobs.get_nowait()
                    turn = {"role": "user", "content": _sent(waiting[request])}
                    try:
                        if reply := self._client.reply([*self._opening, turn], stopped):
                            self._kept.add(request, self.prompt.label_in(reply.text))
                            ended.put((request, reply))
                    except Exception as fault:
                        ended.put((request, fault))
                        if not isinstance(fault, Refusal | Outage):
                            stopped.set()

        try:
            for done in range(len(waiting)):
                self._client.open()
                most = _LOCAL_REQUESTS if self.llm.is_local else _REMOTE_REQUESTS
                while len(threads) < (most if done or self._client.has_replied else 1):
                    # Daemons, since a server that has gone silent must not hold up the exit.
                    threads.append(threading.Thread(target=work, daemon=True))
                    threads[-1].start()
                request, result = _next_of(ended)
                self._count(result, waiting[request])
                yield request
        finally:
            stopped.set()
            deadline = time.monotonic() + _SECONDS_FOR_THE_LAST_REPLIES
            for thread in threads:
                thread.join(max(0, deadline - time.monotonic()))
            while not ended.empty():  # These were paid for too.
                request, result = ended.get()
                if isinstance(result, Reply):
                    self._count(result, waiting[request])

    def _count(self, result: Reply | Exception, text: str) -> None:
        usage = self.usage
        if isinstance(result, Reply):
            usage.asked, self._failures_in_a_row = usage.asked + 1, 0
            usage.cut += len(text.encode(errors="replace")) > _LONGEST_TEXT
            usage.uncounted += result.tokens is None
            usage.prompt_tokens += result.tokens[0] if result.tokens else 0
            usage.completion_tokens += result.tokens[1] if result.tokens else 0
            return
        if not isinstance(result, Refusal | Outage):
            raise result
        usage.failed, usage.failure = usage.failed + 1, result.message
        # Once the prompt is known to pass, a refusal is about its text, however many there are.
        self._failures_in_a_row += isinstance(result, Outage) or not (usage.asked or usage.kept)
        if self._failures_in_a_row >= _MOST_FAILURES_IN_A_ROW:
            raise result

    def _request(self, text: str) -> str:
        """Equal for copies, and only under the same server, model and prompt."""
        request = self._hash.copy()
        request.update(normalise(_sent(text)).encode())
        return request.hexdigest()[:32]

    def _typed(self, label: Any) -> Any:
        """A kept label may come from a run whose classes were numbers, or text."""
        if isinstance(label, list):
            return [self._classes[str(each)] for each in label if str(each) in self._classes]
        return None if label is None else self._classes.get(str(label))


def _sent(text: str) -> str:
    """Masked for loopback too, since a server there may be a gateway to a cloud."""
    return masked(text).encode(errors="replace")[:_LONGEST_TEXT].decode(errors="ignore")


def _next_of(ended: "SimpleQueue[Any]") -> Any:
    while True:
        with suppress(Empty):
            return ended.get(timeout=_SECONDS_BETWEEN_LOOKS)
        check_wanted()
