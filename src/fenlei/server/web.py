"""What the server and the app share: a guarded application, and serving a page's files."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.types import ASGIApp, Receive, Scope, Send

from fenlei import __version__
from fenlei.messages import Audience, FenleiError, server_errors
from fenlei.messages.language import LANGUAGES, catalogue
from fenlei.messages.message import TooMuchWork
from fenlei.server.guard import Access, Guard, problem
from fenlei.server.schemas import Problem

PAGE = Path(__file__).parent / "page"
# Stated here because Windows takes a script's type from the registry, where it is often wrong.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def guarded_app(access: Access) -> FastAPI:
    app = FastAPI(
        title="fenlei",
        version=__version__,
        # The stock documentation pages load remote scripts, and telemetry would record texts.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        responses={"4XX": {"model": Problem}},
        exception_handlers={FenleiError: mistake, RequestValidationError: _bad_option},
    )
    app.add_middleware(Guard, access=access)
    return app


def add_page(
    app: FastAPI,
    folders: list[Path],
    catalogues: list[ModuleType],
    messages: Callable[[], list[str | None]] = list,
) -> None:
    """A later folder's files take the place of an earlier one's. `messages` go by their English."""
    files = {each.name: each for folder in folders for each in folder.iterdir()}
    named = {
        name.lower(): text
        for own in catalogues
        for name, text in vars(own).items()
        if name.isupper()
    }

    @app.get("/page/words.json", include_in_schema=False)
    def words() -> dict[str, dict[str, str]]:
        return {
            language: {name: catalogue(language).gettext(text) for name, text in named.items()}
            | {message: Audience(language)(message) for message in messages() if message}
            for language in LANGUAGES
        }

    @app.get("/page/{name}", include_in_schema=False)
    def part(name: str) -> Response:
        if name not in files or files[name].suffix not in _TYPES:
            raise HTTPException(404)
        return Response(files[name].read_bytes(), 200, _HEADERS, _TYPES[files[name].suffix])

    @app.get("/", include_in_schema=False)
    def page() -> Response:
        return part("index.html")


async def mistake(request: Request, error: FenleiError) -> Response:
    return problem(413 if isinstance(error, TooMuchWork) else 422, error)


async def _bad_option(request: Request, error: RequestValidationError) -> Response:
    """FastAPI's own answer would quote the input."""
    first = error.errors()[0]
    return problem(422, server_errors.BAD_QUERY(field=first["loc"][-1], cause=first["msg"]))


# Middleware that takes small requests straight to one endpoint. FastAPI's routing and layers cost
# more than classifying a short text does.


@dataclass
class FastPath:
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
