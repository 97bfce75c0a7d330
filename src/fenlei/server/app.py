"""The HTTP routes: a thin layer over a `Classifier`."""

import json
from pathlib import Path
from typing import Any

from anyio import CapacityLimiter, to_thread
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError

from fenlei import __version__
from fenlei.classifier import Classifier
from fenlei.messages import Audience, FenleiError, page_words, server_errors
from fenlei.messages.language import LANGUAGES, catalogue
from fenlei.messages.message import is_from
from fenlei.models.blend import is_neural
from fenlei.runtime.threads import thread_count
from fenlei.server import schemas
from fenlei.server.files import file_routes
from fenlei.server.guard import Access, Guard, problem
from fenlei.server.schemas import Predictions, Problem, Question

# Below this, handing a request to a thread costs more than answering it.
_SMALL_BODY_BYTES = 4096
_PAGE = Path(__file__).parent / "page"
# Stated here because Windows takes a script's type from the registry, where it is often wrong.
_PAGE_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
_QUESTION_BODY = {
    "requestBody": {
        "required": True,
        "content": {"application/json": {"schema": Question.model_json_schema()}},
    }
}


def create_app(
    classifier: Classifier, access: Access | None = None, device: str | None = None
) -> FastAPI:
    """An ASGI application. `device` is where a network labels uploaded files."""
    app = FastAPI(
        title="fenlei",
        version=__version__,
        # The stock documentation pages load remote scripts, and telemetry would record texts.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        responses={"4XX": {"model": Problem}},
        exception_handlers={FenleiError: _mistake, RequestValidationError: _bad_option},
    )
    app.add_middleware(Guard, access=access or Access())
    _add_model_routes(app, classifier)
    app.include_router(file_routes(classifier, device))
    _add_page(app, classifier.predictor.decisions.reasons)
    return app


def _add_model_routes(app: FastAPI, classifier: Classifier) -> None:
    threads = CapacityLimiter(thread_count() + 1)
    is_quick = not is_neural(classifier.predictor.model)

    @app.post(
        "/predict",
        response_model=Predictions,
        openapi_extra=_QUESTION_BODY,
        max_body_size=schemas.MAX_BODY_BYTES,
    )
    async def predict(request: Request) -> Response:
        """One prediction for each text, in order."""
        body = await request.body()
        question = Question.parse(body)
        question.check_size(len(classifier.classes_))
        if is_quick and len(body) < _SMALL_BODY_BYTES and not question.explain:
            return _answer(classifier, question)
        return await to_thread.run_sync(_answer, classifier, question, limiter=threads)

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers once the model is ready. It needs no key."""
        return {"status": "ok"}

    @app.get("/model")
    def model() -> dict[str, Any]:
        """The model's classes, scores and settings, and this server's limits."""
        return classifier.describe() | {"limits": schemas.LIMITS}


def _answer(classifier: Classifier, question: Question) -> Response:
    predictions = classifier.classify(
        question.texts, question.target_accuracy, question.top, question.explain
    )
    answer = json.dumps({"predictions": predictions}, ensure_ascii=False, separators=(",", ":"))
    # Half a surrogate pair goes back to the escape that it came from.
    return Response(answer.encode(errors="backslashreplace"), media_type="application/json")


def _add_page(app: FastAPI, reasons: list[str | None]) -> None:
    files = {file.name: file for file in _PAGE.iterdir() if file.suffix in _PAGE_TYPES}

    @app.get("/page/words.json", include_in_schema=False)
    def words() -> dict[str, dict[str, str]]:
        phrases = {name.lower(): text for name, text in vars(page_words).items() if name.isupper()}
        phrases |= {"between": ", "}
        return {
            language: {name: catalogue(language).gettext(text) for name, text in phrases.items()}
            | {reason: Audience(language)(reason) for reason in reasons if reason}
            for language in LANGUAGES
        }

    @app.get("/page/{name}", include_in_schema=False)
    def part(name: str) -> Response:
        if name not in files:
            raise HTTPException(404)
        file = files[name]
        return Response(file.read_bytes(), 200, _PAGE_HEADERS, _PAGE_TYPES[file.suffix])

    @app.get("/", include_in_schema=False)
    def page() -> Response:
        return part("index.html")


async def _mistake(request: Request, error: FenleiError) -> Response:
    too_much = is_from(error.message, server_errors.TOO_MUCH, server_errors.READING_STOPPED)
    return problem(413 if too_much else 422, error)


async def _bad_option(request: Request, error: RequestValidationError) -> Response:
    """FastAPI's own answer would quote the input."""
    first = error.errors()[0]
    return problem(422, server_errors.BAD_QUERY(field=first["loc"][-1], cause=first["msg"]))
