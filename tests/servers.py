"""`fenlei serve` or `fenlei app` as a user would start it, on a free port of loopback."""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

_PRIVATE = re.compile(r"(http://\S+key=\S+)\n")


@dataclass
class Server:
    process: subprocess.Popen
    http: httpx.Client
    url: str
    log: Path
    temporary: Path
    entrance: str
    """The address to open first. The app's has its key."""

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
def running(arguments, folder, key="", port=0):
    log, temporary = folder / "log", folder / "temporary"
    temporary.mkdir(exist_ok=True)
    environment = os.environ | {"FENLEI_API_KEY": key, "BROWSER": "true", "TMPDIR": str(temporary)}
    command = [sys.executable, "-m", "fenlei", *map(str, arguments), "--port", str(port)]
    with log.open("wb") as file:
        process = subprocess.Popen(command, env=environment, stdout=file, stderr=file)
    try:
        url = _wait_for(lambda: re.search(r"http://\S+ ", log.read_text("utf-8")), process, log)
        url = entrance = url[0].strip()
        with httpx.Client(base_url=url, timeout=120, trust_env=False) as http:
            if arguments[0] == "app":
                entrance = _wait_for(lambda: _PRIVATE.search(log.read_text("utf-8")), process, log)[
                    1
                ]
                http.get(entrance)
            yield Server(process, http, url, log, temporary, entrance)
    finally:
        process.terminate()
        process.wait(60)


def drop(page, *paths):
    """As if the files were dragged into the window together."""
    script = """(files) => {
      const dataTransfer = new DataTransfer();
      for (const [name, bytes] of files) {
        dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
      }
      document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    page.evaluate(script, [[path.name, list(path.read_bytes())] for path in paths])


def downloaded(page, button, folder):
    with page.expect_download() as event:
        page.click(button)
    event.value.save_as(path := folder / event.value.suggested_filename)
    return path
