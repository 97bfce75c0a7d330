"""Time and memory with many classes, against one fit of the scikit-learn recipe.

The rows are the first halves of headlines, and the second halves of a few others that stand for
their class, so that a class can be learnt but is not given away.
"""

from functools import partial
from pathlib import Path

import common
import numpy as np
import peers

import fenlei


def made_up(folder: Path, rows: int, classes: int, tags: int = 0) -> fenlei.Dataset:
    texts, random = fenlei.read(folder / "train.jsonl.gz").texts, np.random.default_rng(0)
    texts = [texts[at] for at in random.permutation(len(texts))]
    numbers = np.stack([random.permutation(rows) % classes for _ in range(max(tags, 1))], axis=1)

    def sign_of(number: int) -> str:
        start = random.integers(3)
        return texts[-1 - number][-8:][start : start + 6]

    return fenlei.Dataset(
        [text[:12] + "".join(map(sign_of, own)) for text, own in zip(texts, numbers, strict=False)],
        [[f"c{n}" for n in own] if tags else f"c{own[0]}" for own in numbers],
    )


def run_train(folder: Path, *shape: int) -> tuple[float, float, float]:
    fenlei.train(made_up(folder, 200, 20, *shape[2:]))  # Loads the kernels.
    seconds, training = common.timed(partial(fenlei.train, made_up(folder, *shape)))
    return seconds, common.peak_megabytes(), training.scores[training.measure]


def main() -> None:
    folder, targets = common.parser(__doc__).parse_args().corpora / "thucnews", common.Targets()
    common.header("rows", "classes", "`train`, s", "peak MB", "score")
    results = []
    for shape in ((3000, 1000), (20_000, 5000), (20_000, 2000, 2)):
        results.append(result := common.in_new_process(run_train, folder, *shape))
        classes = f"{shape[1]:,}{' tags' * (len(shape) > 2)}"
        common.row(
            f"{shape[0]:,}", classes, *map(str.format, ("{:.1f}", "{:,.0f}", "{:.3f}"), result)
        )
    data = made_up(folder, 3000, 1000)
    recipe, _ = common.timed(partial(peers.Pipeline("both").fit, data.texts, data.labels))
    targets.at_most(f"1,000 classes, over the recipe's {recipe:.1f} s", results[0][0] / recipe, 10)
    targets.at_most("5,000 classes, MB", results[1][1], 2000, "{:,.0f}")
    targets.at_most("2,000 tags, MB", results[2][1], 2000, "{:,.0f}")
    targets.finish()


if __name__ == "__main__":
    main()
