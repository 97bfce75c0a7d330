"""Keeping out other people who are logged in to the same computer, and so can reach its ports."""

import hmac
import os
import sys
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path
from socket import inet_aton

from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import Scope

from fenlei.messages import app_errors
from fenlei.server.guard import Access, for_the_page

SOCKETS = Path("/proc/net/tcp")
"""Where Linux says whose each connection is. Any other system needs the key."""


@dataclass(frozen=True, kw_only=True)
class OwnerOnly(Access):
    """A browser shows `secret` once, as the address's `key`, and keeps it in a cookie."""

    secret: str
    _owners_connections: deque[object] = field(default_factory=lambda: deque(maxlen=32))

    def refusal(self, scope: Scope) -> Response | None:
        if refused := super().refusal(scope):
            return refused
        request, cookie = Request(scope), f"fenlei-{scope['server'][1]}"  # Ports share cookies.
        if self._is_secret(request.query_params.get("key", "")):
            welcome = RedirectResponse("/")
            welcome.set_cookie(cookie, self.secret, httponly=True)
            return welcome
        if self._is_secret(request.cookies.get(cookie, "")) or self._is_owners(scope):
            return None
        return PlainTextResponse(
            "\n\n".join(for_the_page(app_errors.NOT_YOURS().message).values()), 403
        )

    def _is_owners(self, scope: Scope) -> bool:
        """Asked once for each connection, since Linux takes milliseconds to list its sockets."""
        # uvicorn keeps one `client` object for a connection. An equal one may be a stranger's.
        if any(each is scope["client"] for each in self._owners_connections):
            return True
        if is_owners := _is_from_owner(scope):
            self._owners_connections.append(scope["client"])
        return is_owners

    def _is_secret(self, given: str) -> bool:
        return hmac.compare_digest(given.encode(errors="replace"), self.secret.encode())


def _is_from_owner(scope: Scope) -> bool:
    """Root passes too: it can read the projects' folder anyway."""
    if not SOCKETS.exists():
        return False
    ends = [
        f"{int.from_bytes(inet_aton(address), sys.byteorder):08X}:{port:04X}"
        for address, port in (scope["client"], scope["server"])
    ]
    # A socket that has been closed is listed as root's, with no inode.
    found = [row for row in map(str.split, SOCKETS.read_text().splitlines()) if row[1:3] == ends]
    return any(row[9] != "0" and int(row[7]) in (0, os.getuid()) for row in found)
