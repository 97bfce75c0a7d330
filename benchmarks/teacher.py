"""Learning from a language model's recorded answers: each target beside its figure.

    python benchmarks/teacher.py [CORPORA] [--only PART]... [--chinese-vectors FOLDER] [--seeds N]

The sets in CORPORA/few-labels have llm-answers.jsonl.gz, which a server on loopback replays.
"""

import json
import statistics
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
from common import Targets, corpus, header, hit_rate, parser, row

import fenlei
from fenlei.text.texts import Texts

SETS = ("thucnews", "banking77")
ONE_PLACE = "{:.1f}"
CHOSEN = 500


@dataclass
class Set:
    """`answers` are the teacher's, by text. `answered` are the unlabelled texts among them."""

    train: fenlei.Dataset
    test: fenlei.Dataset
    unlabelled: list[str]
    answers: dict[str, str]
    answered: list[str]
    vectors: dict[str, str]

    def accuracy(self, classifier: fenlei.Classifier) -> float:
        return 100 * hit_rate(classifier.predict(self.test.texts), self.test.labels)


@dataclass
class Run:
    corpora: Path
    chinese_vectors: str
    seeds: int
    targets: Targets

    def load(self, name: str) -> Set:
        folder = self.corpora / "few-labels" / name
        train, test = corpus(folder)
        unlabelled = fenlei.read(folder / "unlabelled.jsonl.gz", labelled=False).texts
        recorded = fenlei.read(folder / "llm-answers.jsonl.gz")
        answers = dict(zip(recorded.texts, recorded.labels, strict=True))
        answered = sorted(answers.keys() & set(unlabelled) - set(test.texts))
        vectors = self.chinese_vectors if Texts(train.texts).mostly_chinese() else "auto"
        return Set(train, test, unlabelled, answers, answered, {"vectors": vectors})


@contextmanager
def replaying(answers: dict[str, str]) -> Iterator[str]:
    """The base address of a server that gives these answers."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            reply = {"content": answers[request["messages"][-1]["content"]]}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": reply}]}).encode())

        def log_message(self, *said: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


def chosen_texts(data: Set, seed: int) -> list[str]:
    pool, classes = fenlei.Dataset(data.answered, None), sorted(set(data.train.labels))
    with replaying(data.answers) as url, tempfile.TemporaryDirectory() as folder:
        asking = {"llm": url, "llm_model": "recorded", "folder": folder}
        return fenlei.label(pool, classes, rows=CHOSEN, seed=seed, **asking).texts


def choosing(run: Run) -> None:
    """The choice depends little on the seed, so it is made once, against several random draws."""
    header("set", "`auto` with", f"{CHOSEN} random answers", f"{CHOSEN} chosen ones", "gain")
    gains: dict[str, list[float]] = {}
    for name in SETS:
        data = run.load(name)
        draws = [
            np.random.default_rng(seed).choice(data.answered, CHOSEN, replace=False).tolist()
            for seed in range(run.seeds)
        ]
        chosen = chosen_texts(data, 0)
        for aids, settings, pool in (
            ("the answers alone", {}, None),
            ("vectors and unlabelled rows", data.vectors, data.unlabelled),
        ):
            own, *others = (
                data.accuracy(
                    fenlei.Classifier("auto", settings).fit(
                        texts, [data.answers[text] for text in texts], unlabelled=pool
                    )
                )
                for texts in (chosen, *draws)
            )
            usual = statistics.mean(others)
            row(name, aids, *map(ONE_PLACE.format, (usual, own, own - usual)))
            gains.setdefault(aids, []).append(own - usual)
    for aids, own in gains.items():
        what = f"chosen texts over random ones, with {aids}"
        run.targets.at_least(what, statistics.mean(own), 2, ONE_PLACE)


PARTS = {part.__name__: part for part in (choosing,)}


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--only", action="append", choices=PARTS)
    options.add_argument("--chinese-vectors", default="auto")
    options.add_argument("--seeds", type=int, default=3)
    given = options.parse_args()
    run = Run(given.corpora, given.chinese_vectors, given.seeds, Targets())
    for name in given.only or PARTS:
        PARTS[name](run)
    run.targets.finish()


if __name__ == "__main__":
    main()
