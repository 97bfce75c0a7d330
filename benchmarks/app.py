"""The app with 100,000 rows: saving a label and getting the next row, and searching.

One connection asks, and waits for each answer. The empty route is that of `serving.py`.
"""

import json
import statistics
import tempfile
import time
from collections.abc import Callable
from http.client import HTTPConnection
from typing import Any

import common
import polars as pl
import serving

LABELS_SAVED = 300
SECONDS_TO_READ = 0.02
SEARCH = {"filter": {"words": "北京"}}


class Page:
    def __init__(self, port: int, prefix: str = "") -> None:
        self.connection, self.prefix = HTTPConnection(serving.HOST, port), prefix

    def __call__(self, path: str, body: Any = None, method: str = "POST") -> Any:
        content = body if isinstance(body, bytes) else json.dumps(body or {}).encode()
        headers = {"Content-Type": "application/json"}
        self.connection.request(method, self.prefix + path, content, headers)
        response = self.connection.getresponse()
        answer = json.loads(response.read())
        assert response.status == 200, answer
        return answer

    def is_running(self, kind: str) -> bool:
        return self("", method="GET")["jobs"][kind]["running"]


def project(port: int, texts: list[str], labels: list[str]) -> Page:
    """Half of the rows come with their labels."""
    page = Page(port, f"/api/{Page(port)('/api/projects', {'name': 'benchmark'})['id']}")
    rows = pl.DataFrame(
        {"text": texts, "label": [c if at % 2 else None for at, c in enumerate(labels)]}
    )
    file = page("/files?name=rows.csv&is_month=false", rows.write_csv().encode())
    page(f"/files/{file}/look")
    page(f"/files/{file}/read", {"sheets": {"": {"text": ["text"], "label": ["label"]}}})
    while page.is_running("read"):
        time.sleep(0.1)
    return page


def median_seconds(*works: Callable[[], Any], times: int) -> list[float]:
    runs = []
    for _ in range(times):
        runs.append([])
        for work in works:
            time.sleep(SECONDS_TO_READ)
            runs[-1].append(common.timed(work)[0])
    return list(map(statistics.median, zip(*runs, strict=True)))


def main() -> None:
    train, _ = common.corpus(common.parser(__doc__).parse_args().corpora / "thucnews")
    targets = common.Targets()
    with (
        tempfile.TemporaryDirectory() as folder,
        serving.running("-m", "fenlei", "app", folder) as port,
        serving.running(serving.__file__) as empty_port,
    ):
        small, large = (project(port, train.texts[:n], train.labels[:n]) for n in (10_000, 100_000))
        small.connection.close()  # The server has given up on it by now.
        searches = (lambda page=page: page("/rows", SEARCH) for page in (small, large))
        few, many = median_seconds(*searches, times=20)
        targets.at_most(
            f"search ({1000 * many:.0f} ms), over a tenth of the rows", many / few, 10, "{:.1f}"
        )
        empty, row = Page(empty_port), large("/lists/0")["row"]

        def save() -> None:
            nonlocal row
            row = large("/lists/0/answer", {"rows": {row["id"]: row["revision"]}, "classes": [1]})[
                "row"
            ]

        for when in ("", ", while training"):
            if when:
                large("/train")
                time.sleep(2)
            ours, nothing = median_seconds(save, lambda: empty("/predict"), times=LABELS_SAVED)
            assert not when or large.is_running("train")
            targets.at_most(
                f"a label ({1000 * ours:.1f} ms) over an empty route{when}",
                ours / nothing,
                10,
                "{:.1f}",
            )
    targets.finish()


if __name__ == "__main__":
    main()
