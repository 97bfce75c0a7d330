"""The files were made, and answered, by fastText 0.9.3: see make_files.py."""

import json
import random
import struct
import tracemalloc
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import fenlei
from fenlei.models.converted.model import bucket_table

FILES = Path(__file__).parent / "files"
MODELS = sorted([*FILES.glob("*.bin"), *FILES.glob("*.ftz")])


def labelled(path, count, classes=3):
    rng = random.Random(0)
    numbers = [rng.randrange(classes) for _ in range(count)]
    texts = [f"the w{n} {''.join(rng.choices('bcdfghjk', k=20))}" for n in numbers]
    pl.DataFrame({"text": texts, "label": [f"{n}" for n in numbers]}).write_csv(path)
    return path


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.name)
def test_answers_are_fasttexts_own_before_and_after_converting(path, tmp_path):
    expected = json.loads(Path(f"{path}.json").read_text("utf-8"))
    fenlei.load(path).save(tmp_path / "m")
    for model in map(fenlei.load, (path, tmp_path / "m")):
        tags = [f"__label__{label}" for label in model.classes_]
        found = model.predict_proba([text for text, _, _ in expected])
        for own, (_, best, shares) in zip(found, expected, strict=True):
            assert tags[own.argmax()] == best
            assert {tag: own[tags.index(tag)] for tag in shares} == pytest.approx(shares, abs=1e-3)


@pytest.mark.parametrize("name", ["softmax.bin", "subwords.bin", "pruned.ftz", "outputs.ftz"])
def test_a_cut_file_is_refused_and_a_forged_one_takes_little_memory(name, tmp_path):
    whole, rng, path = (FILES / name).read_bytes(), random.Random(0), tmp_path / "m.bin"
    fenlei.load(FILES / name).classify(["w1"])
    for size in (4, 60, 100, *rng.sample(range(len(whole)), 20), len(whole) - 1):
        path.write_bytes(whole[:size])
        with pytest.raises(fenlei.FenleiError, match="ends too early"):
            fenlei.load(path)
    sizes = [at for at in range(92, len(whole) - 4) if whole[at + 1 : at + 4] == bytes(3)]
    tracemalloc.start()
    for at in (*range(4, 92, 4), *sizes[-30:], *rng.sample(sizes, 20)):
        for number in (2**31 - 1, -1, 0, 2**20):
            path.write_bytes(whole[:at] + struct.pack("<i", number) + whole[at + 4 :])
            with suppress(fenlei.FenleiError):
                assert len(fenlei.load(path).classify(["w1 类2别 unseen"])) == 1
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


@pytest.mark.parametrize("name", ["one-label.bin", "one-label-hs.bin", "one-label-ova.bin"])
def test_a_model_of_one_label_gives_it_and_can_be_scored(cli, tmp_path, name):
    (answer,) = fenlei.load(FILES / name).classify(["w0 the"], top=2, explain=True)
    assert answer["predicted"] in ("0", ["0"]) and answer["confidence"] == pytest.approx(
        1, abs=1e-3
    )
    rows = labelled(tmp_path / "rows.csv", 60, classes=1)
    assert cli("evaluate", FILES / name, rows, "--json").json["scores"]["accuracy"] == 1


def test_word_vectors_alone_are_refused(tmp_path):
    whole = (FILES / "softmax.bin").read_bytes()
    (tmp_path / "m.bin").write_bytes(whole[:36] + struct.pack("<i", 2) + whole[40:])
    with pytest.raises(fenlei.FenleiError, match="word vectors but no classes"):
        fenlei.load(tmp_path / "m.bin")


def test_it_says_that_it_is_uncalibrated_until_it_is_given_rows(cli, tmp_path):
    rows = labelled(tmp_path / "rows.csv", 400)
    assert "uncalibrated" in cli("convert", FILES / "softmax.bin", "-o", "a.fenlei").err
    plain = cli("predict", "a.fenlei", rows, "--json").json
    assert plain["review"] == 400 and "uncalibrated" in plain["notes"][-1]
    assert cli("inspect", FILES / "pruned.ftz", "--json").json["calibrated"] is False
    assert cli("convert", "a.fenlei", rows, "-o", "b.fenlei", "--json").json["calibrated"]
    after = cli("predict", "b.fenlei", rows, "--json").json
    assert after["review"] < 400 and after["labels"] == plain["labels"]
    few = cli("convert", "a.fenlei", labelled(tmp_path / "few.csv", 20), "-o", "c.fenlei")
    assert few.code == 2 and "at least 50" in few.err


def test_rows_of_classes_that_it_lacks_count_against_the_promise(tmp_path):
    rows = pl.read_csv(labelled(tmp_path / "rows.csv", 600), infer_schema=False)
    others = rows.with_columns(
        label=pl.when(pl.int_range(600) % 3 == 0).then(pl.lit("x")).otherwise("label")
    )
    assert fenlei.calibrate(FILES / "softmax.bin", others).predictor.promise.most < 0.8


@pytest.mark.parametrize("name", ["softmax.bin", "ova.bin"])
def test_precision_and_recall_at_k_with_a_report(cli, tmp_path, name):
    rows = fenlei.read(labelled(tmp_path / "rows.csv", 90))
    found = cli(
        "evaluate", FILES / name, "rows.csv", "--top", 2, "--json", "--report", "r.html", "--quote"
    ).json
    model = fenlei.load(FILES / name)
    top = model.classes_[np.argsort(-model.predict_proba(rows.texts), axis=1)[:, :2]]
    hits = (top == np.array(rows.labels)[:, None]).sum()
    assert found["at_k"][1] == pytest.approx({"k": 2, "precision": hits / 180, "recall": hits / 90})


def test_a_pruned_models_buckets_do_not_crowd_in_their_table():
    table = bucket_table(np.uint32(random.Random(0).sample(range(2_000_000), 50_000)))
    is_full = table[1:, :7].all(axis=1)
    assert is_full.mean() < 0.1
