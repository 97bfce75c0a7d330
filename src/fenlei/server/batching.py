"""Small requests that arrive together are classified in one call. None waits for another."""

import asyncio
from itertools import islice

from fenlei.inference.answers import Prediction
from fenlei.server.served import Served, Slot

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
