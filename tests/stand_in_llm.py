"""An OpenAI-compatible server on loopback that records its requests, and can be told to fail."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from samples import TOPICS


@dataclass
class Raw:
    """A whole HTTP response, in the place of a reply."""

    status: int
    body: object = ""
    headers: dict = field(default_factory=dict)


HANG_UP = Raw(0)


def error(status, message, code=None, **headers):
    return Raw(status, {"error": {"message": message, "code": code}}, headers)


def completion(content, finish_reason="stop"):
    choice = {"message": {"role": "assistant", "content": content}, "finish_reason": finish_reason}
    return Raw(200, {"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 2}})


def topics_in(text):
    return [name for name, words in TOPICS.items() if any(word in text for word in words)]


def by_topic(text):
    return next(iter(topics_in(text)), "I cannot tell.")


class StandIn:
    """`reply` turns a text into a reply's content, or into a `Raw`."""

    def __init__(self):
        self.reply, self.bodies, self.headers, self.url = by_topic, [], [], ""

    @property
    def texts(self):
        return [body["messages"][-1]["content"] for body in self.bodies]

    @property
    def options(self):
        return "--llm", self.url, "--llm-model", "stand-in"

    def first(self, *replies):
        """Give these before the usual ones."""
        waiting, usual = iter(replies), self.reply
        self.reply = lambda text: next(waiting, None) or usual(text)

    def after(self, count, reply):
        """Give this to all but the first few."""
        usual, left = self.reply, iter(range(count))
        self.reply = lambda text: reply if next(left, None) is None else usual(text)


@contextmanager
def standing_in():
    stand_in = StandIn()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            stand_in.bodies.append(body)
            stand_in.headers.append({name.lower(): own for name, own in self.headers.items()})
            if self.path != "/v1/chat/completions":
                raw = Raw(404, "404 page not found")
            elif not isinstance(raw := stand_in.reply(body["messages"][-1]["content"]), Raw):
                raw = completion(raw)
            if raw is HANG_UP:
                return
            content = (raw.body if isinstance(raw.body, str) else json.dumps(raw.body)).encode()
            with suppress(OSError):
                self.send_response(raw.status)
                for name, value in {**raw.headers, "Content-Length": len(content)}.items():
                    self.send_header(name.replace("_", "-"), str(value))
                self.end_headers()
                self.wfile.write(content)

        def log_message(self, *said):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Handler) as server:
        stand_in.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield stand_in
        finally:
            server.shutdown()
