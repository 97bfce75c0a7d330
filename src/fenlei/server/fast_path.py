"""Middleware that takes small requests straight to one endpoint.

FastAPI's routing and layers cost more than classifying a short text does.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from fastapi import Request, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from fenlei.messages import FenleiError
from fenlei.server.web import mistake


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
