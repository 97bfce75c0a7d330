"""Learning from a language model's recorded answers: each target beside its figure.

    python benchmarks/teacher.py [CORPORA] [--only PART]... [--chinese-vectors FOLDER] [--seeds N]

The sets in CORPORA/few-labels have llm-answers.jsonl.gz, which a server on loopback replays.
"""

import json
import random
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
from scenarios import judged
from trust import scenario_row

import fenlei
from fenlei.text.texts import Texts

SETS = ("thucnews", "banking77")
ONE_PLACE = "{:.1f}"
CHOSEN = 500
FROM_ANSWERS = {"thucnews": 86.5, "banking77": 83}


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
    """The choice is made once, and set against several random draws."""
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


def answers_alone(run: Run) -> None:
    """On the test rows that the language model answered too."""
    header("set", "the language model", "`auto` of its answers", "with the least sure 30% sent on")
    for name in SETS:
        data = run.load(name)
        machine = data.answered, [data.answers[text] for text in data.answered]
        model = fenlei.Classifier("auto", data.vectors)
        model.fit([], [], unlabelled=data.unlabelled, machine_labelled=machine)
        test = data.test.take(
            [at for at, text in enumerate(data.test.texts) if text in data.answers]
        )
        theirs = np.array([data.answers[text] for text in test.texts])
        answers = model.predictor.answer(test.texts)
        is_sent = answers.certainty <= np.quantile(answers.certainty, 0.3)
        hybrid = np.where(is_sent, theirs, answers.labels())
        teacher, own, both = (
            100 * hit_rate(each, test.labels) for each in (theirs, answers.labels(), hybrid)
        )
        row(name, *map(ONE_PLACE.format, (teacher, own, both)))
        run.targets.at_least(f"{name}, from answers alone", own, FROM_ANSWERS[name], ONE_PLACE)
        run.targets.at_least(f"{name}, with 30% sent on", both, teacher - 1, ONE_PLACE)


def spoilt(labels: list[str], seed: int) -> dict[str, list[str]]:
    """The answers of teachers that are wrong in different ways."""
    rng = random.Random(seed)
    order = rng.sample(sorted(set(labels)), len(set(labels)))
    some = order[: 2 * len(order) // 5]
    following = dict(zip(order, order[1:] + order[:1], strict=True))
    swapped = dict(zip(some, some[1:] + some[:1], strict=True))
    merged = dict(zip(some, reversed(order), strict=False))
    return {
        "swaps two fifths of the classes": [swapped.get(each, each) for each in labels],
        "never gives two fifths of them": [merged.get(each, each) for each in labels],
        "gives each class's neighbour 40% of the time": [
            following[each] if rng.random() < 0.4 else each for each in labels
        ],
        "guesses": rng.choices(order, k=len(labels)),
    }


def weak_teachers(run: Run) -> None:
    """People's model has the teacher's texts as unlabelled ones, so that only the labels differ."""
    header("set", "the teacher", "people's labels alone", "with the teacher's", "gain")
    gains = []
    for name in SETS:
        data = run.load(name)
        people, answers = (
            (data.train.texts, data.train.labels),
            [data.answers[t] for t in data.answered],
        )
        alone = data.accuracy(fenlei.Classifier().fit(*people, unlabelled=data.answered))
        for kind, labels in ({"as recorded": answers} | spoilt(answers, 0)).items():
            both = data.accuracy(
                fenlei.Classifier().fit(*people, machine_labelled=(data.answered, labels))
            )
            row(name, kind, *map(ONE_PLACE.format, (alone, both, both - alone)))
            gains += [both - alone] * (kind != "as recorded")
    run.targets.at_least("weak teachers' mean gain", statistics.mean(gains), 1, ONE_PLACE)
    run.targets.at_least("weak teachers' least gain", min(gains), -1, ONE_PLACE)


def honesty(run: Run) -> None:
    """With `linear`, for speed. People's rows and fresh ones are drawn from the training rows."""
    header(
        "set",
        "people's labels",
        "the teacher",
        "reported",
        "fresh",
        "said unflagged",
        "unflagged",
        "right",
        "promised",
    )
    for name in SETS:
        data, every = run.load(name), corpus(run.corpora / name)[0]
        free = np.flatnonzero(~np.isin(every.texts, data.answered))
        answers = [data.answers[text] for text in data.answered]
        kinds = {"as recorded": answers} | dict(list(spoilt(answers, 0).items())[:1])
        for (kind, labels), count in zip(kinds.items(), (200, 500), strict=True):
            results = []
            for seed in range(4 * run.seeds):
                drawn = np.random.default_rng(seed).permutation(free).tolist()
                people, fresh = every.take(drawn[:count]), every.take(drawn[count : count + 3000])
                training = fenlei.train(
                    people, "linear", machine_labelled=(data.answered, labels), folds=5
                )
                rows = list(zip(fresh.texts, fresh.labels, strict=True))
                results.append(
                    judged(f"{name} | {count} | {kind}", training.scores, training.classifier, rows)
                )
            scenario_row(tuple(results), run.targets)


PARTS = {part.__name__: part for part in (choosing, answers_alone, weak_teachers, honesty)}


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
