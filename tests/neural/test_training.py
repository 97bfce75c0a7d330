"""The shared loop: validation, stopping, seeds, progress and devices."""

from contextlib import contextmanager

import numpy as np
import pytest
import samples
import torch
from samples import noisy, separable, unrelated

from fenlei import FenleiError
from fenlei.features.sequences import Sequences
from fenlei.features.windows import Windows
from fenlei.models.neural import batches, devices, network
from fenlei.runtime.progress import shown_by
from fenlei.text.texts import Texts

PROBES = Texts(separable(9, seed=5)[0])


@pytest.fixture
def no_refit(monkeypatch):
    monkeypatch.setattr(network, "_SMALL_DATA", 0)


def test_it_stops_early_and_goes_back_to_the_best_epoch(fit, no_refit):
    data = samples.examples(unrelated(300), list("abc") * 100)
    model = fit("mlp", data, epochs=60, patience=4, lr=0.02, schedule="constant")
    curves = model.describe().curves
    assert sorted(curves) == [
        "training accuracy",
        "training loss",
        "validation accuracy",
        "validation loss",
    ]
    assert {len(values) for values in curves.values()} == {model.history.best_epoch + 4}
    scores = model.scores(data.texts.take(model.held_out.rows))
    np.testing.assert_allclose(scores, model.held_out.scores, atol=0.01)


def test_the_validation_rows_give_no_token_and_have_no_copy_in_training(fit, no_refit):
    marks = [chr(0x4E00 + 7 * row) for row in range(60)]
    data = samples.examples(marks * 2, list("abc") * 40)
    model = fit("textcnn", data, min_df=1, dim=4, filters=2, epochs=1)
    held = np.isin(np.arange(len(data)), model.held_out.rows)
    assert held.any()
    known = model.lexicon.sequences(data.texts).tokens > 0
    np.testing.assert_array_equal(known, ~held)


def test_small_data_is_trained_on_again_in_full(fit):
    data = samples.examples([chr(0x4E00 + 7 * row) for row in range(60)], list("abc") * 20)
    model = fit("textcnn", data, min_df=1, dim=4, filters=2, epochs=1)
    assert len(model.held_out.rows) == 12
    assert model.describe().features == 60


def test_a_seed_repeats_and_leaves_the_callers_random_state_alone(fit):
    before, threads = torch.get_rng_state(), torch.get_num_threads()
    first, again, other = (
        fit("textrnn", seed=seed, dim=4, hidden=4, epochs=2).scores(PROBES) for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)
    assert torch.equal(torch.get_rng_state(), before)
    assert torch.get_num_threads() == threads


def test_a_batch_too_big_for_memory_gives_the_same_step_in_pieces(fit, monkeypatch):
    settings = {"dim": 8, "filters": 4, "epochs": 1, "optimiser": "sgd", "length": 16}
    settings |= {"dropout": 0, "token_dropout": 0}
    whole = fit("textcnn", **settings).scores(PROBES)
    monkeypatch.setattr("fenlei.models.neural.tokens.TokenReader.room", 48)
    np.testing.assert_allclose(fit("textcnn", **settings).scores(PROBES), whole, atol=2e-3)


@pytest.mark.parametrize("optimiser", ["adam", "rmsprop", "sgd"])
def test_every_optimiser_lowers_the_loss(optimiser, fit):
    losses = (
        fit("mlp", noisy(200), optimiser=optimiser, epochs=15).describe().curves["training loss"]
    )
    assert losses[-1] < 0.7 * losses[0]


def test_divergence_names_the_learning_rate(fit, monkeypatch):
    monkeypatch.setattr("fenlei.models.neural.mlp._FIRST_LAYER_SPREAD", 1e30)
    with pytest.raises(FenleiError, match=r"diverged .* lr=10"):
        fit("mlp", optimiser="sgd", lr=10)


def test_progress_adds_up_to_its_total(fit, no_refit):
    totals, steps = [], []

    @contextmanager
    def display(description, total):
        totals.append(total)
        yield steps.append

    with shown_by(display):
        fit("mlp", epochs=3)
    assert totals == [pytest.approx(sum(steps))]


def test_batches_hold_every_row_once_and_little_padding():
    random = np.random.default_rng(0)
    sizes = random.integers(1, 200, 5000)
    epoch = batches.shuffled_batches(sizes, 32, random)
    assert sorted(np.concatenate(epoch)) == list(range(5000))
    assert sum(len(rows) * sizes[rows].max() for rows in epoch) < 1.15 * sizes.sum()


def test_windows_cover_a_text_once_inside_their_frame():
    sequences = Sequences.end_to_end(np.arange(10, 20, dtype=np.int32), np.array([0, 7, 3]))
    tokens, lengths, counts = Windows(sequences, 5, 100, ([1], [2])).batch(np.arange(3))
    assert counts.tolist() == [1, 3, 1]
    assert [row[:length].tolist() for row, length in zip(tokens, lengths, strict=True)] == [
        [1, 2],
        [1, 10, 11, 2],
        [1, 12, 13, 2],
        [1, 14, 15, 16, 2],
        [1, 17, 18, 19, 2],
    ]


def test_training_draws_a_few_windows_from_all_over_a_very_long_text():
    windows = Windows(Sequences.end_to_end(np.arange(100), np.array([100])), 5, 20)
    random = np.random.default_rng(0)
    drawn = np.stack([windows.batch(np.array([0]), random)[0] for _ in range(120)])
    assert drawn.shape == (120, 2, 5)
    assert len(np.unique(drawn)) == 100


def test_auto_takes_a_gpu_and_an_absent_device_is_refused(monkeypatch, fit):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(devices, "_works", lambda name: True)
    assert str(devices.pick_device()) == "cuda:0"
    assert str(devices.pick_device("CUDA:1")) == "cuda:1"
    with pytest.raises(FenleiError, match=r"no device 'mps'.*auto, cuda:0, cuda:1, cpu"):
        fit("mlp", device="mps")
    with pytest.raises(FenleiError, match="device takes auto"):
        devices.pick_device("gpu")
