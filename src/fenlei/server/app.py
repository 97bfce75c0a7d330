"""The HTTP routes: a thin layer over a `Classifier`."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Event
from typing import Any

from anyio import CapacityLimiter, to_thread
from fastapi import FastAPI, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from fenlei.classifier import Classifier
from fenlei.inference.answers import Prediction
from fenlei.messages import FenleiError, page_words
from fenlei.runtime.progress import Advance, shown_by, task
from fenlei.runtime.threads import thread_count
from fenlei.server import schemas
from fenlei.server.files import file_routes
from fenlei.server.guard import Access
from fenlei.server.metrics import Metrics, Timed
from fenlei.server.schemas import Predictions, Question
from fenlei.server.served import Batcher, Served, Slot
from fenlei.server.web import PAGE, add_page, guarded_app, mistake

# Below this, handing a request to a thread costs more than answering it.
_SMALL_BODY_BYTES = 4096
_QUESTION_BODY = {
    "requestBody": {
        "required": True,
        "content": {"application/json": {"schema": Question.model_json_schema()}},
    }
}
_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def create_app(
    classifier: Classifier | Slot, access: Access | None = None, device: str | None = None
) -> FastAPI:
    """An ASGI application. `device` is where a network labels uploaded files."""
    slot = classifier if isinstance(classifier, Slot) else Slot(Served.of(classifier))
    app, metrics = guarded_app(access or Access()), Metrics(slot)
    app.add_middleware(Timed, metrics=metrics)
    _add_model_routes(app, slot, metrics)
    app.include_router(file_routes(slot, metrics, device))
    add_page(app, [PAGE], [page_words], lambda: slot.current.classifier.predictor.decisions.reasons)
    return app


def _add_model_routes(app: FastAPI, slot: Slot, metrics: Metrics) -> None:
    # Explanations and large requests wait in lines of their own, so that they hold up no small one.
    explaining, large, small = (
        CapacityLimiter(n) for n in (2, thread_count() + 1, 4 * thread_count())
    )
    batcher = Batcher(slot)

    @app.post(
        "/predict",
        response_model=Predictions,
        openapi_extra=_QUESTION_BODY,
        max_body_size=schemas.MAX_BODY_BYTES,
    )
    async def predict(request: Request) -> Response:
        """One prediction for each text, in order."""
        body = await request.body()
        question, served = Question.parse(body), slot.current
        question.check_size(len(served.classifier.classes_))
        is_large = len(body) >= _SMALL_BODY_BYTES
        if question.explain or is_large or not served.is_quick:
            limiter = explaining if question.explain else large if is_large else small
            predictions, answer = await _apart(served, question, request, limiter)
        elif question.model_fields_set == {"texts"}:
            served, predictions = await batcher.classify(question.texts)
            answer = _encoded(served, question, predictions)
        else:
            predictions, answer = _answer(served, question)
        metrics.count(predictions)
        return Response(answer, media_type="application/json")

    # Last, and so inside the guard.
    app.user_middleware.append(Middleware(_FastPath, "/predict", predict, _SMALL_BODY_BYTES))

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers once the model is ready. It needs no key."""
        return {"status": "ok"}

    @app.get("/model")
    def model() -> dict[str, Any]:
        """The model's classes, scores, settings and checksum, and this server's limits."""
        served = slot.current
        return served.classifier.describe() | {
            "checksum": served.checksum,
            "limits": schemas.LIMITS,
        }

    @app.get("/metrics", response_class=Response)
    async def figures() -> Response:
        """Requests, latency, class counts and the review rate, for Prometheus."""
        return Response(metrics.text(), media_type=CONTENT_TYPE_LATEST)


def _answer(served: Served, question: Question) -> tuple[list[Prediction], bytes]:
    predictions = served.classifier.classify(**vars(question))
    return predictions, _encoded(served, question, predictions)


def _encoded(served: Served, question: Question, predictions: list[Prediction]) -> bytes:
    answer = {"predictions": predictions, "checksum": served.checksum}
    dropped = {"dropped": len(question.texts) - len(predictions)} if question.only else {}
    # Half a surrogate pair goes back to the escape that it came from.
    return _to_json(answer | dropped).encode(errors="backslashreplace")


async def _apart(
    served: Served, question: Question, request: Request, limiter: CapacityLimiter
) -> tuple[list[Prediction], bytes]:
    """On a thread, which gives up when the client leaves or the server stops."""
    unwanted = Event()

    def check(amount: float) -> None:
        if unwanted.is_set():
            raise ClientDisconnect

    @contextmanager
    def watching(description: str, total: float | None) -> Iterator[Advance]:
        yield check

    def work() -> tuple[list[Prediction], bytes]:
        check(0)
        with shown_by(watching), task(""):
            return _answer(served, question)

    leaving = asyncio.ensure_future(request.receive())  # After the body, only that can come.
    leaving.add_done_callback(lambda _: unwanted.set())
    try:
        return await to_thread.run_sync(work, abandon_on_cancel=True, limiter=limiter)
    finally:
        leaving.cancel()
        unwanted.set()


@dataclass
class _FastPath:
    """Middleware that takes small requests straight to one endpoint. FastAPI's routing and layers
    cost more than classifying a short text does."""

    app: ASGIApp
    path: str
    endpoint: Callable[[Request], Awaitable[Response]]
    most_bytes: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("path") != self.path or not self._is_small_post(scope):
            return await self.app(scope, receive, send)
        request = Request(scope, receive)
        try:
            response = await self.endpoint(request)
        except FenleiError as error:
            response = await mistake(request, error)
        return await response(scope, receive, send)

    def _is_small_post(self, scope: Scope) -> bool:
        """A body of any other size, or of none that is stated, must meet the route's limit."""
        headers = dict(scope["headers"])
        length = b"" if b"transfer-encoding" in headers else headers.get(b"content-length", b"")
        return scope["method"] == "POST" and length.isdigit() and int(length) < self.most_bytes
