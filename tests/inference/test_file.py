import errno
import json
import os
import pickle
import random
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnx
import pytest
import samples
from graphs import run, session_of
from safetensors import safe_open
from safetensors.numpy import save_file

import fenlei
from fenlei.inference import model_file as file

GOLDEN = Path(__file__).parent / "golden"
GRAPHS = sorted(GOLDEN.glob("*.onnx"))


@pytest.mark.parametrize("path", sorted(GOLDEN.glob("*.fenlei")) + GRAPHS, ids=lambda p: p.stem)
def test_released_files_give_the_answers_that_they_gave(path):
    expected = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
    assert f"v{fenlei.load(path).describe()['format']}" == path.stem.partition("-")[0]
    records = fenlei.load(path).classify([row["text"] for row in expected])
    # Another CPU's last digit can round one of an encoder's values to the next byte.
    margin = 0.01 if "cascade" in path.stem else 1e-4
    for record, row in zip(records, expected, strict=True):
        assert (record["predicted"], record["reason"]) == (row["predicted"], row["reason"])
        assert record["confidence"] == pytest.approx(row["confidence"], abs=margin)


@pytest.mark.parametrize("path", GRAPHS, ids=lambda path: path.stem)
def test_released_graphs_give_those_answers_in_onnx_runtime(path):
    session = session_of(path)
    for row in json.loads(path.with_suffix(".json").read_text(encoding="utf-8")):
        given = run(session, row["text"])
        assert (given["label"], given["review"]) == ([row["predicted"] or ""], [row["review"]])
        assert given["承办部门"] == [row["承办部门"] or ""]
        assert given["confidence"] == pytest.approx([row["confidence"]], abs=1e-4)


@pytest.mark.parametrize("ending", ["fenlei", "onnx"])
def test_the_current_format_has_golden_files(ending):
    assert list(GOLDEN.glob(f"v{file.FORMAT_VERSION}-*.{ending}"))


def test_a_file_is_arrays_and_one_key_of_sorted_json_without_texts(tickets_model):
    with safe_open(tickets_model, "numpy") as opened:
        (header,) = map(json.loads, opened.metadata().values())
    assert list(header) == ["checksum", "content", "format"]
    assert "fenlei." not in json.dumps(header)
    for encoding in ("utf-8", "utf-32-le", "unicode_escape"):
        assert "快递".encode(encoding) not in tickets_model.read_bytes()


def test_arrays_that_are_not_contiguous_come_back_unscrambled(tmp_path):
    turned = np.arange(6.0).reshape(2, 3).T
    file.write(tmp_path / "m", {"a": [turned, np.zeros((0, 2))]})
    back, empty = file.read(tmp_path / "m", lambda state: state["a"])
    np.testing.assert_array_equal(back, turned)
    assert empty.shape == (0, 2)


@pytest.mark.parametrize("name", ["v3-policy.fenlei", "v3-graph.onnx"])
def test_cut_and_altered_files_are_refused(name, tmp_path):
    whole, rng = (GOLDEN / name).read_bytes(), random.Random(0)
    cut = [whole[:size] for size in (0, 5, 100, len(whole) // 2, len(whole) - 1)]
    places = [*rng.sample(range(1500), 60), *rng.sample(range(len(whole)), 60)]
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in places]
    for damaged in cut + flipped:
        (tmp_path / "m").write_bytes(damaged)
        with pytest.raises(fenlei.FenleiError, match=r"damaged|not a fenlei model"):
            fenlei.load(tmp_path / "m")


def test_foreign_missing_and_newer_files_are_refused(tmp_path):
    (tmp_path / "pickle").write_bytes(pickle.dumps({"a": 1}))
    save_file({"a": np.zeros(1)}, tmp_path / "other")
    save_file({"a": np.zeros(1)}, tmp_path / "newer", {"fenlei": '{"format": 99}'})
    onnx.save(onnx.helper.make_model(onnx.helper.make_graph([], "a", [], [])), tmp_path / "a.onnx")
    shutil.copy(samples.TICKETS, tmp_path / "table.onnx")
    causes = {
        "a.onnx": "not a fenlei",
        "table.onnx": "not a fenlei",
        "pickle": "not a fenlei",
        "other": "not a fenlei",
        "newer": "Upgrade",
        "x": "no model",
    }
    for name, cause in causes.items():
        with pytest.raises(fenlei.FenleiError, match=cause):
            fenlei.load(tmp_path / name)


def places_in(value):
    items = value.items() if isinstance(value, dict) else enumerate(value)
    for key, item in list(items):
        yield value, key
        if isinstance(item, dict | list):
            yield from places_in(item)


def forgeries(value):
    if not isinstance(value, np.ndarray):
        return [None, -1, 10**12, "x", []]
    extremes = (
        (np.iinfo(value.dtype).min, np.iinfo(value.dtype).max)
        if value.dtype.kind in "iu"
        else (np.nan,)
    )
    filled = [np.full_like(value, number) for number in (0, *extremes)]
    return [value[:-1], value[None], value.astype(np.float16), None, *filled]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ["linear", "knn", "forest", "fasttext", "blend"])
def test_a_forged_file_with_a_right_checksum_is_refused_or_harmless(name, tmp_path):
    state = file.read(GOLDEN / f"v1-{name}.fenlei", lambda state: state)
    refused = 0
    for holder, key in places_in(state):
        genuine = holder[key]
        for holder[key] in forgeries(genuine):
            (tmp_path / "m").write_bytes(file.to_bytes(state))
            refused += 1
            with suppress(fenlei.FenleiError):
                assert len(fenlei.load(tmp_path / "m").classify(["足球比赛今天", "股票"])) == 2
                refused -= 1
        holder[key] = genuine
    assert refused > 100


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")])
def test_a_failed_save_leaves_the_earlier_model_whole(failure, tmp_path, monkeypatch):
    def fail(descriptor):
        raise failure

    (tmp_path / "m.fenlei").write_bytes(b"earlier")
    classifier = fenlei.Classifier("bayes").fit(*samples.separable())
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises((KeyboardInterrupt, fenlei.FenleiError)):
        classifier.save(tmp_path / "m.fenlei")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"m.fenlei": b"earlier"}


def test_the_checksum_of_the_training_rows_changes_with_any_text_or_label(cli):
    def checksum(texts, labels):
        fenlei.Classifier("bayes", {"calibrate": False}).fit(texts, labels).save("m.fenlei")
        return cli("inspect", "m.fenlei", "--json").json["training_checksum"]

    texts, labels = samples.separable(12)
    changed = [
        (texts[1:], labels[1:]),
        (texts * 2, labels * 2),
        ([texts[0] + "!", *texts[1:]], labels),
        (texts, [labels[1], labels[0], *labels[2:]]),
        (texts, [label + "类" for label in labels]),
    ]
    others, own = {checksum(*rows) for rows in changed}, checksum(texts, labels)
    assert len(others - {own}) == len(changed)
    assert checksum(texts[::-1], labels[::-1]) == own
    assert own in cli("inspect", "m.fenlei").out
