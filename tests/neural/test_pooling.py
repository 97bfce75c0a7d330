"""Sentence-transformers models' own recipes, the Hub, distilling, and unusable GPUs."""

import json

import made_up
import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import save_file
from samples import examples, separable
from stand_in_hub import serving
from tiny_encoder import DENSE, POSITIONS, sentence_model

import fenlei
from fenlei import FenleiError
from fenlei.data.examples import Examples
from fenlei.features.projection import unit_rows
from fenlei.features.vectors import load_vectors
from fenlei.models.blend import blend, is_slow, members_of
from fenlei.models.neural import devices
from fenlei.models.neural.encoder import _load, load_encoder
from fenlei.search.plan import semi_supervised_candidates
from fenlei.search.settings import AutoSettings
from fenlei.text.segment import PLAIN
from fenlei.text.texts import Texts

POOLED = {
    "cls_token": lambda states: states[0],
    "max_tokens": lambda states: states.amax(0),
    "mean_tokens": lambda states: states.mean(0),
    "mean_sqrt_len_tokens": lambda states: states.sum(0) / len(states) ** 0.5,
    "weightedmean_tokens": lambda states: np.average(states, 0, np.arange(len(states)) + 1),
    "lasttoken": lambda states: states[-1],
}


def states_of(encoder, text):
    batch = transformers.AutoTokenizer.from_pretrained(encoder)(text, return_tensors="pt")
    with torch.no_grad():
        return transformers.AutoModel.from_pretrained(encoder)(**batch)[0][0]


def vector(model, text):
    """From the stored model, and beside a longer text so that there is padding."""
    return type(model).restore(model.state(), 3)._vectors(Texts([text, "火锅" * 6]))[0]


@pytest.mark.parametrize("mode", POOLED)
def test_the_models_own_pooling_is_used(mode, encoder, fit, tmp_path):
    model = fit(
        "embedding", encoder=sentence_model(encoder, tmp_path / "m", {f"pooling_mode_{mode}": True})
    )
    np.testing.assert_allclose(
        vector(model, "足球"), POOLED[mode](states_of(encoder, "足球")), atol=1e-2
    )


@pytest.mark.parametrize("skipped", [0, 3])
def test_its_prompt_dense_layer_and_length_are_used(skipped, encoder, fit, tmp_path):
    folder = sentence_model(
        encoder,
        tmp_path / "m",
        {"pooling_mode": "mean", "include_prompt": not skipped},
        ["Dense", "Normalize"],
        config_sentence_transformers={"prompts": {"query": "问: "}, "default_prompt_name": "query"},
        sentence_bert_config={"max_seq_length": 20},
    )
    model = fit("embedding", encoder=folder)
    expected = (DENSE @ states_of(encoder, "问: 足球")[skipped:].mean(0)).tanh()
    np.testing.assert_allclose(vector(model, "足球"), expected / expected.norm(), atol=1e-2)
    assert model.length == 20
    tuned, texts = fit("bert", encoder=folder, epochs=1), Texts(["足球", ""])
    np.testing.assert_array_equal(
        type(tuned).restore(tuned.state(), 3).scores(texts), tuned.scores(texts)
    )


@pytest.mark.parametrize("width", [64, 8])
def test_a_residual_dense_layer_adds_its_input(width, encoder, fit, tmp_path):
    folder = sentence_model(
        encoder,
        tmp_path / "m",
        {"pooling_mode": "mean"},
        ["Dense", "Dropout"],
        config_sentence_transformers={"truncate_dim": 6},
    )
    layer, skip = DENSE.repeat(8, 1)[:width], torch.eye(64) if width == 64 else DENSE.flip(1)
    config = {"in_features": 64, "out_features": width, "bias": False, "use_residual": True}
    (tmp_path / "m/2_Dense/config.json").write_text(json.dumps(config))
    weights = {"linear.weight": layer} | ({} if width == 64 else {"residual.weight": skip})
    save_file(weights, tmp_path / "m/2_Dense/model.safetensors")
    mean = states_of(encoder, "足球").mean(0)
    expected = (layer @ mean).tanh() + skip @ mean
    np.testing.assert_allclose(
        vector(fit("embedding", encoder=folder), "足球"), expected[:6], atol=2e-2
    )


def test_the_length_may_be_in_the_tokenizer_and_is_then_no_limit(encoder, fit, tmp_path):
    folder = sentence_model(encoder, tmp_path / "m", {"pooling_mode": "mean"})
    transformers.AutoTokenizer.from_pretrained(folder, model_max_length=12).save_pretrained(folder)
    assert fit("embedding", encoder=folder).length == 12
    assert fit("embedding", encoder=folder, length=POSITIONS).length == POSITIONS


def test_without_its_prompt_the_first_token_is_the_texts(encoder, fit, tmp_path):
    folder = sentence_model(
        encoder,
        tmp_path / "m",
        {"pooling_mode": "cls", "include_prompt": False},
        config_sentence_transformers={"prompts": {"classification": "问: "}},
    )
    expected = states_of(encoder, "问: 足球")[3]
    np.testing.assert_allclose(
        vector(fit("embedding", encoder=folder), "足球"), expected, atol=1e-2
    )


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("sentence_bert_config", {"modality_config": {"text": {}, "message": {}}}, "as a chat"),
        ("2_Normalize/config", {"module_input_name": "token_embeddings"}, "pooling is unknown"),
        ("modules", [{"path": "", "type": "models.StaticEmbedding"}], "vectors"),
    ],
)
def test_a_model_whose_vectors_would_be_wrong_is_refused(file, content, cause, encoder, tmp_path):
    folder = sentence_model(encoder, tmp_path / "m", {"pooling_mode": "mean"}, ["Normalize"])
    (path := tmp_path / "m" / f"{file}.json").parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content))
    with pytest.raises(FenleiError, match=cause):
        load_encoder(folder)


def test_static_vectors_are_found_in_their_own_folder_and_in_bfloat16(tmp_path):
    listed, table = made_up.vectors(True)
    inner = made_up.write_model2vec(tmp_path / "0_StaticEmbedding", listed, table)
    halved = torch.tensor(np.concatenate([table[:2], table])).bfloat16()
    save_file({"embedding.weight": halved}, inner / "model.safetensors")
    module = {"path": inner.name, "type": "sentence_transformers.models.StaticEmbedding"}
    (tmp_path / "modules.json").write_text(json.dumps([module]))
    sums = load_vectors(str(tmp_path), True).sums(Texts(listed), PLAIN)
    np.testing.assert_allclose(sums[:, :-1], unit_rows(halved[2:].float().numpy()), atol=1e-5)


def test_a_module_that_is_not_known_is_refused(encoder, tmp_path):
    with pytest.raises(FenleiError, match="pooling is unknown"):
        load_encoder(sentence_model(encoder, tmp_path / "m", {"pooling_mode": "mean"}, ["LSTM"]))


def test_a_downloaded_encoder_keeps_its_pooling_and_never_asks_again(
    encoder, tmp_path, monkeypatch
):
    sentence_model(encoder, tmp_path / "someone/tiny", {"pooling_mode": "cls"}, ["Dense"])
    with serving(tmp_path, monkeypatch) as asked:
        for downloads in (True, False):
            asked.clear()
            _load.cache_clear()
            loaded = load_encoder("someone/tiny")
            assert (loaded.pooling.recipe.modes, loaded.width, bool(asked)) == (
                ("cls",),
                8,
                downloads,
            )


def test_a_distilled_model_has_no_encoder(encoder):
    classifier = fenlei.Classifier("auto", {"encoder": encoder, "distil": True})
    classifier.fit(*separable(18), unlabelled=separable(300, 1)[0])
    assert not is_slow(classifier.predictor.model)
    taught = next(each for each in classifier.ranking_ if "taught by" in each.label)
    assert taught.model.teachers[0].name == "embedding"
    assert classifier.score(*separable(90, 2)) > 0.95


def test_the_heads_on_one_encoder_fold_into_one(encoder):
    data, texts = examples(*separable(18)), Texts(made_up.rows(5)[0])
    heads = [
        each.fitted(data, 0)
        for each in semi_supervised_candidates(data, AutoSettings(encoder=encoder))
    ]
    both = blend(heads, [2, 3, 4], np.zeros(3))
    assert len(members_of(both)) == 1
    expected = sum(share * head.scores(texts) for share, head in zip([2, 3, 4], heads, strict=True))
    np.testing.assert_allclose(both.scores(texts), expected, atol=1e-4)


def test_guessed_rows_improve_the_encoders_class_means(encoder):
    texts, labels = separable(300, 2)

    def accuracy(unlabelled):
        data = Examples.of(fenlei.Dataset(*separable(6), unlabelled=unlabelled))
        model = semi_supervised_candidates(data, AutoSettings(encoder=encoder))[1].fitted(data, 0)
        return np.mean(np.array(data.classes)[model.scores(Texts(texts)).argmax(axis=1)] == labels)

    assert accuracy(separable(400, 1)[0]) > accuracy([]) + 0.03


@pytest.mark.skipif(torch.cuda.is_available(), reason="the listed GPU must not work")
@pytest.mark.parametrize("model", ["embedding", "mlp"])
def test_a_gpu_that_does_not_work_is_passed_over(model, encoder, tmp_path, monkeypatch):
    looked = []
    monkeypatch.setattr(torch.cuda, "device_count", lambda: looked.append(1) or 1)
    settings = {"encoder": encoder} if model == "embedding" else {"epochs": 1}
    classifier = fenlei.Classifier(model, settings).fit(*separable(30))
    classifier.save(tmp_path / "m")
    expected = classifier.predict_proba(["足球"])
    for device, looks in (("cpu", False), (None, True)):
        looked.clear()
        np.testing.assert_allclose(
            fenlei.load(tmp_path / "m", device).predict_proba(["足球"]), expected, atol=1e-6
        )
        assert bool(looked) == looks
    with pytest.raises(FenleiError, match="no device 'cuda'"):
        devices.pick_device("cuda")
