"""Starting and stopping the app."""

import secrets
import socket
import sqlite3
import webbrowser
from collections.abc import Callable
from pathlib import Path
from threading import Thread

from fastapi import APIRouter, FastAPI, Request, Response

from fenlei.app.access import SOCKETS, OwnerOnly
from fenlei.app.routes import Services, add_routes
from fenlei.app.store import advice_on
from fenlei.app.workspace import Workspace
from fenlei.messages import (
    FenleiError,
    Template,
    app_errors,
    app_notes,
    app_words,
    page_words,
    terminal,
)
from fenlei.server.guard import problem
from fenlei.server.run import bound, run_app
from fenlei.server.schemas import MAX_BODY_BYTES
from fenlei.server.web import PAGE, add_page, guarded_app

_HOST = "127.0.0.1"
_USUAL_PORT = 8765  # The browser remembers the language by the port.
_SECONDS_TO_OPEN = 5


def create_app(services: Services, secret: str) -> FastAPI:
    app = guarded_app(OwnerOnly(secret=secret))
    app.exception_handler(sqlite3.DatabaseError)(_unreadable)
    routes = APIRouter(prefix="/api", max_body_size=MAX_BODY_BYTES)
    add_routes(routes, services)
    app.include_router(routes)
    add_page(app, [PAGE, Path(__file__).parent / "page"], [page_words, app_words])
    return app


async def _unreadable(request: Request, error: Exception) -> Response:
    folder = request.path_params.get("id")
    return problem(422, app_errors.CANNOT_OPEN(folder=folder, cause=error, advice=advice_on(error)))


def open_app(folder: Path, port: int | None, say: Callable[[str], None]) -> None:
    """Serve the folder's projects to their owner alone, until SIGTERM or Ctrl+C. If an app has
    the folder already, open that one."""
    services, secret = Services(Workspace(folder)), secrets.token_urlsafe(16)

    def show(private: str, said: Template) -> Thread:
        url = private.partition("/?")[0]
        say(said(folder=folder, url=url, private=private))
        # Linux needs no key, and would show it to everyone in the browser's command line.
        address = url if SOCKETS.exists() else private
        (opening := Thread(target=webbrowser.open, args=[address], daemon=True)).start()
        return opening

    def announce(url: str) -> None:
        services.workspace.publish(private := f"{url}/?key={secret}")
        show(private, terminal.APP_OPEN)

    try:
        if running := services.workspace.claim():
            show(running, app_notes.ALREADY_OPEN).join(_SECONDS_TO_OPEN)
            return
        with _listener(port) as listener:
            run_app(create_app(services, secret), listener, announce)
    finally:
        services.jobs.cancel_all()
        services.workspace.close()


def _listener(port: int | None) -> socket.socket:
    try:
        return bound(_HOST, _USUAL_PORT if port is None else port, has_key=False)
    except FenleiError:
        if port is not None:
            raise
    return bound(_HOST, 0, has_key=False)
