"""The README's chart: accuracy against speed, for six classifiers of the same 10,000 headlines.

    python benchmarks/headline.py [CORPORA] [--kept FOLDER] [--chart FILE]

All are timed in this run, in turn. The cascade's model and BERT's accuracy take long to get, so
they are those that benchmarks/cascade.py keeps in FOLDER, and are made here only if they are not.
"""

import json
import tempfile
from pathlib import Path

import cascade
import matplotlib
import peers
import torch
from common import header, hit_rate, in_turn, parser, row
from matplotlib.figure import Figure
from plain_bert import PlainBert

import fenlei

CORPUS, THREADS, ROUNDS = "thucnews", 2, 3
OURS = ("linear", "auto", "cascade")


def measured(corpora: Path, kept: Path) -> dict[str, tuple[float, float]]:
    """Each one's texts a second and its accuracy."""
    for name in (CORPUS, f"bert-{CORPUS}"):
        if not (file := kept / f"{name}.json").exists():
            file.write_text(json.dumps(cascade.measure(name, corpora, kept)))
    train, test = cascade.drawn(corpora / CORPUS)
    models = {name: fenlei.Classifier(name).fit(train.texts, train.labels) for name in OURS[:2]}
    models["cascade"] = fenlei.load(kept / f"{CORPUS}.fenlei")
    with tempfile.TemporaryDirectory() as folder:
        fasttext = peers.FastText(Path(folder), peers.split_for_fasttext(train.texts), train.labels)
        fasttext.fit(thread=1, **peers.USUAL_FASTTEXT | {"epoch": 25})
    pipeline = peers.Pipeline("both").fit(train.texts, train.labels)
    bert, lines = PlainBert(train.texts, train.labels), peers.split_for_fasttext(test.texts)
    accuracy = {name: 100 * each.score(test.texts, test.labels) for name, each in models.items()}
    accuracy["fastText"] = 100 * hit_rate(fasttext.predict(lines), test.labels)
    accuracy["scikit-learn"] = 100 * hit_rate(pipeline.predict(test.texts), test.labels)
    accuracy["fine-tuned BERT"] = json.loads((kept / f"bert-{CORPUS}.json").read_text())["BERT"]
    # The slow ones get an even sample of the test texts.
    jobs = [
        (models["linear"].classify, test.texts),
        (models["auto"].classify, test.texts),
        (models["cascade"].classify, test.texts[::3]),
        (fasttext.model.predict, lines),
        (pipeline.predict, test.texts),
        (bert.predict, test.texts[::40]),
    ]
    times = in_turn([lambda job=job: job[0](job[1]) for job in jobs], ROUNDS)
    rates = [len(texts) / seconds for (_, texts), (seconds, _) in zip(jobs, times, strict=True)]
    return {name: (rate, accuracy[name]) for name, rate in zip(accuracy, rates, strict=True)}


def draw(points: dict[str, tuple[float, float]], path: Path) -> None:
    figure = Figure(figsize=(7.5, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, point in points.items():
        colour = "#1f6f8b" if name in OURS else "#6b737b"
        axes.scatter(*point, s=70, color=colour)
        label, is_left = f"fenlei {name}" if name in OURS else name, name == "auto"
        place = {"xytext": (-8 if is_left else 0, 8), "ha": "right" if is_left else "center"}
        axes.annotate(label, point, textcoords="offset points", color=colour, **place)
    axes.set(xscale="log", xlabel="texts a second, on 2 CPU cores", ylabel="accuracy, %")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.margins(0.1, 0.2)
    axes.grid(color="#e6e9ec")
    axes.set_axisbelow(True)
    axes.set_title("Chinese headlines in ten classes, from 10,000 labels", loc="left")
    axes.spines[["top", "right"]].set_visible(False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "fenlei"}):
        figure.savefig(path, metadata={"Date": None})


def main() -> None:
    made = parser(__doc__)
    made.add_argument("--kept", type=Path, default=Path("build/cascade"))
    made.add_argument("--chart", type=Path, default=Path("docs/images/speed.svg"))
    given = made.parse_args()
    given.kept.mkdir(parents=True, exist_ok=True)
    fenlei.set_threads(THREADS)
    torch.set_num_threads(THREADS)
    points = measured(given.corpora, given.kept)
    header("classifier", "texts a second", "accuracy")
    for name, (rate, accuracy) in points.items():
        row(name, f"{rate:,.0f}", f"{accuracy:.2f}")
    draw(points, given.chart)


if __name__ == "__main__":
    main()
