"""Who may use the server, and what a failure may reveal."""

import asyncio
import hmac
import logging
import traceback
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from fenlei.messages import Audience, FenleiError, server_errors
from fenlei.messages.language import LANGUAGES
from fenlei.runtime.addresses import is_loopback

KEY_VARIABLE = "FENLEI_API_KEY"
_OPEN_PATHS = ("/", "/health", "/openapi.json")
_OPEN_FOLDER = "/page/"

Headers = dict[bytes, bytes]


@dataclass(frozen=True)
class Access:
    """`key` is asked of all who use the model. With `local`, the Host header must be loopback."""

    key: str | None = None
    local: bool = True

    def refusal(self, scope: Scope) -> Response | None:
        headers, path = dict(scope["headers"]), scope["path"]
        # A foreign site can point its own name at 127.0.0.1, but cannot change what Host says.
        if self.local and not _names_loopback(headers.get(b"host", b"")):
            return problem(400, server_errors.FOREIGN_HOST())
        if scope["method"] not in ("GET", "HEAD") and _is_cross_site(headers):
            return problem(403, server_errors.CROSS_SITE())
        is_open = path in _OPEN_PATHS or path.startswith(_OPEN_FOLDER)
        if self.key and not is_open and not _has_key(headers, self.key):
            response = problem(401, server_errors.WRONG_KEY())
            response.headers["WWW-Authenticate"] = "Bearer"
            return response
        return None


class Guard:
    """Middleware that refuses a request before its body is read, and keeps texts out of the log."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self.app, self.access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        try:
            return await (self.access.refusal(scope) or self.app)(scope, receive, send)
        except ClientDisconnect:
            return None
        except asyncio.CancelledError:
            response = problem(503, server_errors.STOPPING())
        except Exception as error:
            # An exception's message may quote a text, so only its kind and place are logged.
            place = "".join(traceback.format_tb(error.__traceback__))
            logging.getLogger("fenlei").error("%s in a request:\n%s", type(error).__name__, place)
            response = problem(500, server_errors.FAILED())
        return await response(scope, receive, send)


def problem(status: int, error: FenleiError) -> Response:
    body = {"detail": Audience(medium="http")(error.message), "page": for_the_page(error.message)}
    return JSONResponse(body | ({"ask": error.asks} if error.asks else {}), status)


def for_the_page(message: str) -> dict[str, str]:
    """In every language, since the page can change its own at any time."""
    return {language: Audience(language, "page")(message) for language in LANGUAGES}


def _names_loopback(host: bytes) -> bool:
    try:
        return b"@" not in host and is_loopback(urlsplit(f"//{host.decode()}").hostname or "")
    except ValueError:
        return False


def _is_cross_site(headers: Headers) -> bool:
    """Browsers say where a request comes from; other programs say nothing, and pass."""
    if site := headers.get(b"sec-fetch-site"):
        return site not in (b"same-origin", b"none")
    origin = headers.get(b"origin")
    return origin is not None and origin.partition(b"://")[2] != headers.get(b"host")


def _has_key(headers: Headers, key: str) -> bool:
    scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
    given = token.strip() if scheme.lower() == b"bearer" else headers.get(b"x-api-key", b"")
    return hmac.compare_digest(given, key.encode())
