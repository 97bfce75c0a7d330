"""`fenlei predict` on a file, against the same job with Polars and fastText; and on a wide table.

Both are whole processes. The peer splits characters with Polars' own regular expressions.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import common
import numpy as np
import peers
import polars as pl

import fenlei

PEER = r"""
import sys, fasttext, numpy as np, polars as pl
model, source, output = sys.argv[1:]
frame = pl.read_csv(source)
token = r"[\u4e00-\u9fff]|[\w&&[^\u4e00-\u9fff]]+|\S"
tokens = frame["text"].str.to_lowercase().str.extract_all(token)
labels, shares = fasttext.load_model(model).predict(tokens.list.join(" ").to_list())
predicted = pl.Series([each[0][9:] for each in labels])
frame = frame.with_columns(predicted=predicted, confidence=np.concatenate(shares))
(frame.write_csv if output.endswith("csv") else frame.write_parquet)(output)
"""


def run(*words: object) -> None:
    subprocess.run([sys.executable, *map(str, words)], check=True, capture_output=True)


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    given, targets = parser.parse_args(), common.Targets()
    train, _ = common.corpus(given.corpora / "thucnews")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        peer = peers.FastText(folder, peers.split_for_fasttext(train.texts), train.labels)
        peer.fit(**peers.USUAL_FASTTEXT, thread=2).model.save_model(str(folder / "m.bin"))
        fenlei.Classifier().fit(train.texts, train.labels).save(folder / "m")
        ours = partial(run, "-m", "fenlei", "predict", folder / "m", "--force")
        number = pl.int_range(given.rows, eager=True)
        texts = pl.Series(train.texts).gather(number % len(train))
        pl.DataFrame({"id": number, "text": texts}).write_csv(source := folder / "in.csv")
        common.header("job", "fenlei, s", "peer, s")
        for kind in ("csv", "parquet"):
            output = folder / f"out.{kind}"
            works = (
                partial(ours, source, "-o", output),
                partial(run, "-c", PEER, folder / "m.bin", source, output),
            )
            (own, _), (theirs, _) = common.in_turn(works, 3)
            common.row(f"{given.rows:,} rows, CSV to {kind}", f"{own:.1f}", f"{theirs:.1f}")
            targets.at_least(f"CSV to {kind}, times Polars and fastText", theirs / own, 2)
        cells, works = np.random.default_rng(0).integers(99, size=(20, 15_000)), []
        for name, shape in (("wide", (20, 15_000)), ("long", (15_000, 20))):
            pl.DataFrame(cells.reshape(shape)).with_columns(text=texts[: shape[0]]).write_csv(
                folder / name
            )
            works.append(partial(ours, folder / name, "-o", folder / "out.csv"))
        (wide, _), (long, _) = common.in_turn(works, 3)
        targets.at_most(
            f"20 rows of 15,000 columns ({wide:.1f} s), over the reverse", wide / long, 3
        )
    targets.finish()


if __name__ == "__main__":
    main()
