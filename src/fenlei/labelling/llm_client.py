"""Talking to an OpenAI-compatible server: what is sent, when to try again, and when to stop."""

import json
import os
import random
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from itertools import count
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from fenlei.messages import FenleiError, llm_messages
from fenlei.runtime.addresses import is_loopback
from fenlei.runtime.imports import late, require_extra

KEY_VARIABLE = "FENLEI_LLM_KEY"

SECONDS_TO_CONNECT, SECONDS_TO_REPLY = 5, 180
FIRST_WAIT = 0.5
_LONGEST_OWN_WAIT, _LONGEST_ASKED_WAIT = 30, 300
_TRIES_IN_AN_OUTAGE = 5
_TRIES_AT_A_LIMIT = 10  # Their waits outlast a limit that counts by the minute.
_MOST_QUOTED = 300

# The client adds headers from OPENAI_* variables, and others that describe this machine.
_SENT_HEADERS = ("host", "accept", "accept-encoding", "content-type", "content-length")
_SPENT = re.compile(r"(?i)insufficient.(quota|balance)|arrearage|freetieronly|余额不足|欠费")
# Alibaba's limit on tokens a minute has the code that elsewhere means a spent quota.
_PASSING_LIMIT = "#token-limit"
_NO_SUCH_MODEL = re.compile(r"(?i)model.{0,100}not.(exist|found)|(invalid|unknown).model")
_NO_SCHEMA = re.compile(r"(?i)response_format|json.schema|grammar")

Chat = list[dict[str, str]]


@dataclass(frozen=True)
class LanguageModel:
    """A model's name, and the base address of its server. The key is by default `KEY_VARIABLE`."""

    url: str
    name: str
    key: str = field(default_factory=lambda: os.environ.get(KEY_VARIABLE, ""), repr=False)

    def __post_init__(self) -> None:
        if not (self.url and self.name and self.name.strip()):
            raise llm_messages.NEEDS_BOTH()
        url = self.url.strip().rstrip("/").removesuffix("/chat/completions")
        if not _is_plain_address(url):
            raise llm_messages.BAD_ADDRESS(variable=KEY_VARIABLE)  # Unquoted: it may hold a key.
        if not re.fullmatch("[!-~]*", self.key.strip()):
            raise llm_messages.BAD_KEY(variable=KEY_VARIABLE)
        require_extra("llm", "--llm")
        vars(self).update(url=url, name=self.name.strip(), key=self.key.strip())

    @property
    def is_local(self) -> bool:
        return is_loopback(urlsplit(self.url).hostname or "")

    def announcement(self, requests: int) -> str:
        told = llm_messages.TO_THIS_MACHINE if self.is_local else llm_messages.TO_ANOTHER
        return told(requests=requests, model=self.name, url=self.url)


def _is_plain_address(url: str) -> bool:
    with suppress(ValueError):
        parts = urlsplit(url)
        is_web = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        return bool(is_web) and url.isprintable() and not re.search(r"[@?#\s\\]", url)
    return False


class Reply(NamedTuple):
    """`text` is empty if the reply was cut off. The tokens are None if they were not counted."""

    text: str
    tokens: tuple[int, int] | None


class _Again(Exception):
    """Try again after `wait` seconds, or a growing wait if None. After `tries`, it is `fault`."""

    def __init__(self, fault: FenleiError, tries: int, wait: float | None = None) -> None:
        self.fault, self.tries, self.wait = fault, tries, wait


class Client:
    """Shared by the threads that ask, so that they all wait when the server says to."""

    def __init__(self, llm: LanguageModel, schema: dict[str, Any]) -> None:
        """Replies are held to the JSON `schema`, where the server can do that."""
        self.llm, self.has_replied = llm, False
        named = {"name": "classification", "strict": True, "schema": schema}
        self._preferred: dict[str, Any] = {
            "temperature": 0,
            "response_format": {"type": "json_schema", "json_schema": named},
        }
        self._parameters, self._quiet_until = self._preferred, 0.0
        self._api: Any = None

    def open(self) -> None:
        if self._api:
            return
        self._openai = late("openai")
        # Neither a proxy in the environment nor a redirect may take a text to another address.
        http = self._openai.DefaultHttpxClient(
            follow_redirects=False, trust_env=False, event_hooks={"request": [self._set_headers]}
        )
        self._api = self._openai.OpenAI(
            base_url=self.llm.url,
            api_key="unused",
            max_retries=0,
            timeout=self._openai.Timeout(SECONDS_TO_REPLY, connect=SECONDS_TO_CONNECT),
            http_client=http,
        )

    def close(self) -> None:
        if self._api:
            self._api.close()
            self._api = None

    def reply(self, chat: Chat, stopped: threading.Event) -> Reply | None:
        """None once `stopped`. A `Refusal` or an `Outage` may be this chat's alone."""
        wait = 0.0
        for tries in count(1):
            while not stopped.wait(wait) and (wait := self._quiet_until - time.monotonic()) > 0:
                pass
            if stopped.is_set():
                break
            try:
                return self._request(chat)
            except _Again as again:
                if tries >= again.tries:
                    raise again.fault from None
                wait = min(FIRST_WAIT * 2 ** (tries - 1), _LONGEST_OWN_WAIT)
                wait *= random.uniform(1, 1.25)  # Or all the threads would come back at once.
                if again.wait is not None:
                    self._quiet_until = max(self._quiet_until, time.monotonic() + again.wait)
                    wait = 0
        return None

    def _set_headers(self, request: Any) -> None:
        for name in set(request.headers) - set(_SENT_HEADERS):
            del request.headers[name]
        request.headers["User-Agent"] = "fenlei"
        if self.llm.key:
            request.headers["Authorization"] = f"Bearer {self.llm.key}"

    def _request(self, chat: Chat) -> Reply:
        sent, url = dict(self._parameters), self.llm.url
        try:
            request = {"model": self.llm.name, "messages": chat, **sent}
            body = self._api.post("/chat/completions", body=request, cast_to=str)
        except self._openai.APIStatusError as error:
            raise self._fault(error.response, sent) from None
        except self._openai.APIConnectionError as error:
            cause = error.__cause__ or error
            if type(cause).__name__ == "ReadTimeout":
                silence = llm_messages.SILENT(url=url, seconds=SECONDS_TO_REPLY)
                raise _Again(silence, 1 + self.has_replied) from None
            dead = llm_messages.UNREACHABLE(url=url, cause=self._quoted(str(cause)))
            was_there = self.has_replied or not type(cause).__name__.startswith("Connect")
            raise _Again(dead, _TRIES_IN_AN_OUTAGE if was_there else 2) from None
        try:
            reply = _reply_in(json.loads(body))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            strange = llm_messages.NO_CHAT(url=url, said=self._quoted(body))
            raise _Again(strange, _TRIES_IN_AN_OUTAGE if self.has_replied else 2) from None
        if not self.has_replied:
            self._parameters, self.has_replied = sent, True
        return reply

    def _fault(self, response: Any, sent: dict[str, Any]) -> Exception:
        status, body, url = response.status_code, response.text, self.llm.url
        facts = {"url": url, "status": status, "said": self._quoted(body)}
        if status == 402 or (_SPENT.search(body) and _PASSING_LIMIT not in body):
            return llm_messages.SPENT(**facts)
        if status == 401:  # Its own words may quote a part of the key.
            refused = llm_messages.WRONG_KEY if self.llm.key else llm_messages.NO_KEY
            return refused(url=url, variable=KEY_VARIABLE)
        if status < 400:
            return llm_messages.REDIRECTED(url=url)
        if status in (400, 404, 422) and _NO_SUCH_MODEL.search(body):
            return llm_messages.WRONG_MODEL(model=self.llm.name, **facts)
        if status in (404, 405):
            return llm_messages.NO_CHAT(url=url, said=facts["said"])
        plainer = _acceptable(sent, status, body)
        if plainer is not None and not (self.has_replied and sent == self._parameters):
            self._parameters = self._parameters if self.has_replied else plainer
            return _Again(llm_messages.REFUSED(**facts), _TRIES_AT_A_LIMIT, 0)
        if status in (408, 409, 429) or status >= 500:
            wait = _asked_wait(response.headers)
            if wait and wait > _LONGEST_ASKED_WAIT:
                return llm_messages.LONG_WAIT(minutes=wait / 60, **facts)
            if status == 429 or wait is not None:
                return _Again(llm_messages.LIMITED(**facts), _TRIES_AT_A_LIMIT, wait)
            return _Again(llm_messages.FAILING(**facts), _TRIES_IN_AN_OUTAGE)
        if status in (403, 407):
            return llm_messages.FORBIDDEN(model=self.llm.name, variable=KEY_VARIABLE, **facts)
        if not self.has_replied:  # So it was not the parameters.
            self._parameters = self._preferred
        return llm_messages.REFUSED(**facts)

    def _quoted(self, body: str) -> str:
        """What the server said, without the key."""
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            error = json.loads(body)
            error = error.get("error", error)
            body = str(error if isinstance(error, str) else error["message"])
        body = body.replace(self.llm.key, "…") if self.llm.key else body
        return " ".join(body.split())[:_MOST_QUOTED]


def _acceptable(sent: dict[str, Any], status: int, body: str) -> dict[str, Any] | None:
    """Other parameters, which a server that has just failed on these may take."""

    def without(name: str) -> dict[str, Any]:
        return {key: value for key, value in sent.items() if key != name}

    is_refusal = status in (400, 422)
    if is_refusal and "enable_thinking" in body and "enable_thinking" not in sent:
        return sent | {"enable_thinking": False}  # Qwen's open models think only in a stream.
    if is_refusal and "temperature" in body and "temperature" in sent:
        return without("temperature")
    if "response_format" in sent and (is_refusal or _NO_SCHEMA.search(body)):
        return without("response_format")  # DeepSeek has no schemas.
    return None


def _reply_in(completion: Any) -> Reply:
    choice, usage = completion["choices"][0], completion.get("usage") or {}
    content = choice["message"].get("content") or ""
    if not isinstance(content, str):
        content = "".join(part.get("text") or "" for part in content)
    tokens = int(usage.get("prompt_tokens") or 0), int(usage.get("completion_tokens") or 0)
    is_cut = choice.get("finish_reason") == "length"
    return Reply("" if is_cut else content, tokens if usage else None)


def _asked_wait(headers: Any) -> float | None:
    """Retry-After has seconds or a date."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            return max(0, float(headers[name]) * unit)
    with suppress(KeyError, ValueError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
