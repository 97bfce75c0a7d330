"""Single-text requests to `fenlei serve`, beside an empty FastAPI route on the same uvicorn.

    python benchmarks/serving.py [--requests 100000] [--connections 64] [--model M --texts DATA]

Both servers run on loopback, one after the other, and get the same requests. The load comes from
one asyncio process that does little but write prepared bytes. By default the model is trained on
the example tickets. It is replaced by another, and back, ten times under the load.
"""

import argparse
import asyncio
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from urllib.request import urlopen

import common
import numpy as np

import fenlei

TICKETS = Path(__file__).parent.parent / "examples" / "tickets.csv"
HOST = "127.0.0.1"
WARMING_REQUESTS = 500
MOST_SECONDS = 600
SWAPS = 10


@dataclass
class Load:
    latencies: list[float]
    errors: int = 0
    seconds: float = 0.0

    @property
    def rate(self) -> float:
        return len(self.latencies) / self.seconds

    def milliseconds(self, percentile: int) -> float:
        return 1000 * float(np.percentile(self.latencies, percentile))


def serve_nothing(port: int) -> None:
    import uvicorn
    from fastapi import FastAPI

    app = FastAPI()

    @app.post("/predict")
    async def predict() -> dict[str, list[str]]:
        return {"predictions": []}

    uvicorn.run(app, host=HOST, port=port, log_level="warning", proxy_headers=False, ws="none")


@contextmanager
def running(*arguments: str) -> Iterator[int]:
    with socket.create_server((HOST, 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, *arguments, "--port", str(port)]
    server = subprocess.Popen(command, env=os.environ | {"FENLEI_API_KEY": "", "BROWSER": "true"})
    try:
        deadline = time.monotonic() + MOST_SECONDS
        while not is_listening(port):
            if server.poll() is not None or time.monotonic() > deadline:
                sys.exit("The server did not start.")
            time.sleep(0.1)
        yield port
    finally:
        server.terminate()
        server.wait()


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def request_for(text: str) -> bytes:
    body = json.dumps({"texts": [text]}, ensure_ascii=False).encode()
    head = f"POST /predict HTTP/1.1\r\nHost: {HOST}\r\nContent-Type: application/json\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


async def send(
    port: int,
    requests: list[bytes],
    count: int,
    connections: int,
    swap: Callable[[], None] | None = None,
) -> Load:
    """A request that gets no good answer, or is never sent, counts as an error."""
    waiting, load = islice(cycle(requests), count), Load([])

    async def connection() -> None:
        reader, writer = await asyncio.open_connection(HOST, port)
        for request in waiting:
            sent = time.perf_counter()
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(re.findall(rb"content-length: (\d+)", head)[0]))
            if head.startswith(b"HTTP/1.1 200") and body.startswith(b'{"predictions":['):
                load.latencies.append(time.perf_counter() - sent)
                if swap and len(load.latencies) % (count // (SWAPS + 1) + 1) == 0:
                    swap()
        writer.close()

    started = time.perf_counter()
    tasks = [asyncio.create_task(connection()) for _ in range(connections)]
    await asyncio.wait(tasks, timeout=MOST_SECONDS)
    load.seconds, load.errors = time.perf_counter() - started, count - len(load.latencies)
    return load


def measure(
    port: int, requests: list[bytes], count: int, connections: int, swap: Callable[[], None] | None
) -> list[Load]:
    """The load over all the connections, then a twentieth of it over one."""
    plan = ((WARMING_REQUESTS, connections), (count, connections, swap), (count // 20 + 1, 1))
    return [asyncio.run(send(port, requests, *each)) for each in plan][1:]


def swaps_made(port: int) -> int:
    with urlopen(f"http://{HOST}:{port}/metrics") as page:
        return int(float(re.findall(rb"\nfenlei_swaps_total (\S+)", page.read())[0]))


def report(title: str, ours: Load, empty: Load) -> None:
    print(f"{title:16} requests/s   p50 ms   p99 ms   errors")
    for name, load in (("fenlei", ours), ("empty route", empty)):
        times = f"{load.milliseconds(50):8.2f} {load.milliseconds(99):8.2f}"
        print(f"  {name:14} {load.rate:10,.0f} {times} {load.errors:8,}")
    ratios = " ".join(f"{ours.milliseconds(p) / empty.milliseconds(p):8.2f}" for p in (50, 99))
    print(f"  {'ratio':14} {ours.rate / empty.rate:10.2f} {ratios}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=100_000)
    parser.add_argument("--connections", type=int, default=64)
    parser.add_argument("--model", help="a model file; by default, one trained on --texts")
    parser.add_argument("--texts", default=TICKETS, help="any data that fenlei reads")
    parser.add_argument("--port", type=int, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.port:
        serve_nothing(arguments.port)
        return
    data = fenlei.read(arguments.texts, labelled=not arguments.model)
    requests = [request_for(text) for text in data.texts[: arguments.requests]]
    size = arguments.requests, arguments.connections
    with tempfile.TemporaryDirectory() as folder:
        made = (
            fenlei.load(arguments.model)
            if arguments.model
            else fenlei.Classifier().fit(data.texts, data.labels)
        )
        model, versions = Path(folder) / "model.fenlei", []
        for made.seed in (1, 0):  # The same answers, from files that differ.
            made.save(model)
            versions.append(model.read_bytes())
        turns = cycle(versions)
        with running("-m", "fenlei", "serve", str(model)) as port:
            ours = measure(port, requests, *size, lambda: model.write_bytes(next(turns)))
            swaps = swaps_made(port)
    with running(__file__) as port:
        empty = measure(port, requests, *size, None)
    print(f"{arguments.requests:,} requests, {os.cpu_count()} cores shared with the load")
    report(f"{arguments.connections} connections", ours[0], empty[0])
    report("1 connection", ours[1], empty[1])
    targets = common.Targets()
    targets.at_most("errors", sum(load.errors for load in ours), 0, "{}")
    targets.at_least("swaps", swaps, SWAPS, "{}")
    targets.at_least("rate over the empty route's", ours[0].rate / empty[0].rate, 2 / 3)
    targets.finish()


if __name__ == "__main__":
    main()
