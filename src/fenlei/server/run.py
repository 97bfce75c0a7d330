"""Starting and stopping the server."""

import gc
import os
import signal
import socket
from collections.abc import Callable
from pathlib import Path
from threading import Thread

import uvicorn
from fastapi import FastAPI

from fenlei.messages import server_errors, terminal
from fenlei.runtime.addresses import is_loopback
from fenlei.server.app import create_app
from fenlei.server.guard import KEY_VARIABLE, Access
from fenlei.server.served import Watcher

_SECONDS_TO_FINISH = 5


def serve(path: Path, host: str, port: int, say: Callable[[str], None], device: str | None) -> None:
    """Serve the model at `path`, and each that replaces it, until SIGTERM or Ctrl+C."""
    key = _api_key()
    with bound(host, port, has_key=key is not None) as listener:
        watcher = Watcher(path, device, say)
        app = create_app(watcher.slot, Access(key, is_loopback(listener.getsockname()[0])), device)
        if hasattr(signal, "SIGHUP"):
            signal.signal(signal.SIGHUP, lambda *_: setattr(watcher, "is_asked", True))
        gc.freeze()  # Or the collector goes through all of Numba's objects again and again.
        (watching := Thread(target=watcher.watch)).start()
        try:
            run_app(app, listener, lambda url: say(terminal.SERVING(model=path, url=url)))
        finally:
            watcher.stopped.set()
            watching.join()


def run_app(app: FastAPI, listener: socket.socket, announce: Callable[[str], None]) -> None:
    """`announce` gets the URL once requests are welcome."""
    server = uvicorn.Server(
        uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        )
    )
    # uvicorn raises the signal again after stopping, which would make a clean stop a failure.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, server.handle_exit)
    listener.listen(server.config.backlog)
    address, port = listener.getsockname()[:2]
    announce(f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}")
    server.run([listener])


def _api_key() -> str | None:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise server_errors.KEY_NOT_ASCII(variable=KEY_VARIABLE)
    return key or None


def bound(host: str, port: int, has_key: bool) -> socket.socket:
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise server_errors.UNKNOWN_HOST(host=host) from None
    family, kind, _, _, address = min(found, key=lambda each: each[0] != socket.AF_INET)
    if not has_key and not is_loopback(str(address[0])):
        raise server_errors.KEY_NEEDED(host=host, variable=KEY_VARIABLE)
    # asyncio turns off Nagle's delay only on a socket that names its protocol.
    listener = socket.socket(family, kind, socket.IPPROTO_TCP)
    if os.name == "posix":  # On Windows, this would let two servers share a port.
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind(address)
    except OSError as error:
        listener.close()
        raise server_errors.CANNOT_LISTEN(host=host, port=port, cause=error) from error
    return listener
