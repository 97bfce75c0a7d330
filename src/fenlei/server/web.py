"""What the server and the app share: a guarded application, and serving a page's files."""

from collections.abc import Callable
from pathlib import Path
from types import ModuleType

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError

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
