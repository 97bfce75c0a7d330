import os
import re
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest


@dataclass
class Server:
    process: subprocess.Popen
    http: httpx.Client
    url: str
    log: Path
    temporary: Path

    @property
    def port(self):
        return self.http.base_url.port

    def wait_for(self, condition):
        return _wait_for(condition, self.process, self.log)


def _wait_for(condition, process, log):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert process.poll() is None and time.monotonic() < deadline, log.read_text("utf-8")
        time.sleep(0.02)
    return found


@contextmanager
def _serving(model, folder, key):
    log, temporary = folder / "log", folder / "temporary"
    temporary.mkdir()
    environment = os.environ | {"FENLEI_API_KEY": key, "TMPDIR": str(temporary)}
    command = [sys.executable, "-m", "fenlei", "serve", str(model), "--port", "0"]
    with log.open("wb") as file:
        process = subprocess.Popen(command, env=environment, stdout=file, stderr=file)
    try:
        url = _wait_for(lambda: re.search(r"http://\S+ ", log.read_text("utf-8")), process, log)
        with httpx.Client(base_url=url[0].strip(), timeout=120, trust_env=False) as http:
            yield Server(process, http, url[0].strip(), log, temporary)
    finally:
        process.terminate()
        process.wait(60)


@pytest.fixture(scope="module")
def start_server(tmp_path_factory):
    """Start `fenlei serve` as a user would, on a free port of loopback."""
    with ExitStack() as stack:
        yield lambda model, key="": stack.enter_context(
            _serving(model, tmp_path_factory.mktemp("server"), key)
        )


@pytest.fixture(scope="session")
def server(tickets_model, tmp_path_factory):
    with _serving(tickets_model, tmp_path_factory.mktemp("server"), "") as running:
        yield running
