"""What every layout of every network must do."""

import copy
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import samples
from samples import FILLER, TOPICS, multilabel, separable

from fenlei import FenleiError
from fenlei.text.texts import Texts

SMALL = {"dim": 16, "epochs": 12, "lr": 0.02}
LAYOUTS = {
    "mlp": ("mlp", {"layers": "16-16", "epochs": 12, "lr": 0.02}),
    "mlp-pca": ("mlp", {"pca": 5, "epochs": 12, "lr": 0.02}),
    "parallel": ("textcnn", SMALL | {"filters": 8, "widths": "2-3", "tokens": "both"}),
    "stacked": ("textcnn", SMALL | {"layout": "stacked", "filters": "16-24", "pool": 4}),
    "attention": ("textrnn", SMALL | {"hidden": 8}),
    "last": ("textrnn", SMALL | {"hidden": 8, "pooling": "last", "depth": 2, "dropout": 0}),
    "textrcnn": ("textrcnn", SMALL | {"hidden": 8, "tokens": "word"}),
    "dpcnn": ("dpcnn", SMALL | {"filters": 16, "blocks": 4}),
    "bert": ("bert", {"epochs": 8, "lr": 0.003}),
    "embedding": ("embedding", {}),
}
AWKWARD = [
    "",
    "球",
    "unseen",
    "足球比赛",
    "火锅面条好吃" * 3 + "股",
    "银行利率" * 300,
    "\ud800",
]


@pytest.fixture(scope="module", params=LAYOUTS)
def layout(request):
    return LAYOUTS[request.param]


@pytest.fixture(scope="module")
def model(layout, fit):
    return fit(layout[0], **layout[1])


def test_it_learns_separable_texts(model):
    unseen = samples.examples(*separable(60, seed=1))
    assert (model.scores(unseen.texts).argmax(1) == unseen.targets.values).mean() >= 0.9


def test_scores_depend_on_neither_the_batch_nor_the_thread(model):
    together = model.scores(Texts(AWKWARD))
    with ThreadPoolExecutor(3) as pool:
        alone = list(pool.map(lambda text: model.scores(Texts([text])), AWKWARD))
    assert together.dtype == np.float32
    np.testing.assert_allclose(np.concatenate(alone), together, atol=1e-4)
    assert model.scores(Texts([])).shape == (0, 3)


def test_the_end_of_a_long_text_is_read(model):
    endings = ["".join(words) * 4 for words in TOPICS.values()]
    scores = model.scores(Texts(["今天我们听说" * 200 + ending for ending in endings]))
    assert np.ptp(scores, axis=0).max() > 0.01


def test_a_restored_model_gives_the_same_scores(model):
    restored = type(model).restore(model.state(), 3)
    restored.use_device("cpu")
    model.use_device("cpu")
    np.testing.assert_array_equal(restored.scores(Texts(AWKWARD)), model.scores(Texts(AWKWARD)))
    assert restored.describe() == model.describe()


def test_restoring_refuses_the_wrong_number_of_classes(model):
    with pytest.raises(ValueError, match="wrong shape"):
        type(model).restore(model.state(), 10**9)


def test_it_fits_twelve_rows_that_share_nothing_and_lack_a_class(layout, fit):
    texts = [chr(0x4E00 + 40 * row) for row in range(18)]
    data = samples.examples(texts, list("abc") * 6)
    name, settings = layout
    brief = settings if name == "embedding" else settings | {"epochs": 2}
    model = fit(name, data.take(np.flatnonzero(data.targets.values != 1)), **brief)
    scores = model.scores(Texts(texts))
    assert model.held_out is None
    assert np.isfinite(scores).all()
    assert 1 not in scores.argmax(1)


@pytest.mark.parametrize("name", ["mlp", "parallel", "bert", "embedding"])
def test_it_learns_several_labels(name, fit):
    model = fit(LAYOUTS[name][0], multilabel(), **LAYOUTS[name][1])
    unseen = samples.examples(*multilabel(60, seed=1))
    assert ((model.scores(unseen.texts) > 0) == unseen.targets.values).mean() >= 0.9


def test_it_learns_from_a_word_beyond_the_first_window(fit):
    def documents(seed):
        rng = random.Random(seed)
        endings, labels = separable(60, seed)
        return ["".join(rng.choices(FILLER, k=20)) + ending for ending in endings], labels

    model = fit("textcnn", documents(0), length=16, filters=8, **SMALL)
    unseen = samples.examples(*documents(1))
    assert (model.scores(unseen.texts).argmax(1) == unseen.targets.values).mean() >= 0.9


@pytest.mark.parametrize(
    "forged",
    [{"dim": 10**9}, {"dim": 4096, "filters": [4096] * 16, "widths": [64] * 16}, {"length": 0}],
)
def test_restoring_refuses_forged_sizes(forged, fit):
    model = fit("textcnn", dim=4, filters=2, epochs=1)
    state = model.state()
    state["shape"] |= forged
    with pytest.raises(ValueError, match=r"out of range|do not fit"):
        type(model).restore(state, 3)


def test_restoring_refuses_a_weight_that_is_not_a_number(fit):
    model = fit("mlp", epochs=1)
    state = copy.deepcopy(model.state())
    assert state["weights"][0]["values"].dtype == np.float16
    state["weights"][0]["values"][0] = np.nan
    with pytest.raises(ValueError, match="not finite"):
        type(model).restore(state, 3)


def test_the_stacked_layout_has_the_layers_asked_for(fit):
    model = fit("textcnn", layout="stacked", filters="32-64", pool=4, tokens="word", epochs=1)
    assert model.describe().layers[1:-1] == [
        "convolution 32 of width 3, max-pool 4",
        "convolution 64 of width 3, max-pool 4",
        "maximum over the text",
        "dense 128, ReLU",
    ]


def test_widths_and_filters_must_pair_up(fit):
    with pytest.raises(FenleiError, match="widths=2-3-4 does not go with filters=8-16"):
        fit("textcnn", widths="2-3-4", filters="8-16")
