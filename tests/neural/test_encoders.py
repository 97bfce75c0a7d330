"""Finding, loading, sharing and storing pretrained encoders. Nothing here reaches the network."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import samples
import torch
import transformers
from samples import separable

import fenlei
from fenlei import FenleiError
from fenlei.models.neural import embedding
from fenlei.models.neural.encoder import Encoder, load_encoder
from fenlei.runtime import hub
from fenlei.text.texts import Texts, language

PROBES = ["足球比赛", "", "火锅 and noodles" * 30]
SIZES = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
FAMILIES = {
    "roberta": SIZES | {"intermediate_size": 16, "max_position_embeddings": 34},
    "distilbert": SIZES | {"hidden_dim": 16},
    "t5": SIZES | {"d_kv": 8, "d_ff": 16},
}


@pytest.fixture
def downloads(monkeypatch, tmp_path):
    """The names asked of a Hub that cannot be reached."""
    asked = []

    def unreachable(source):
        asked.append(source)
        raise OSError("No route to the host.")

    monkeypatch.setattr(hub, "_check_reachable", unreachable)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "cache"))
    return asked


@pytest.mark.parametrize("name", ["./bert", "/no/where", "mybert", "models/bert", "a/b/c", "~/x-y"])
def test_a_mistyped_folder_is_not_a_download(name, downloads, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models").mkdir()
    with pytest.raises(FenleiError, match="no encoder folder"):
        load_encoder(name)
    assert downloads == []


def test_a_failed_download_says_how_to_use_a_folder(downloads):
    with pytest.raises(FenleiError, match=r"No route to the host.*HF_ENDPOINT.*FOLDER"):
        load_encoder("bert-base-chinese")
    assert downloads == ["google-bert/bert-base-chinese"]


@pytest.mark.parametrize("lost", ["config.json", "model.safetensors", "tokenizer*"])
def test_an_incomplete_folder_is_refused(lost, encoder, tmp_path):
    shutil.copytree(encoder, tmp_path / "copy", ignore=shutil.ignore_patterns(lost))
    with pytest.raises(FenleiError, match="holds no"):
        load_encoder(str(tmp_path / "copy"))


def test_code_in_a_folder_is_never_run(encoder, tmp_path):
    folder = shutil.copytree(encoder, tmp_path / "copy")
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(FenleiError, match="without code of its own"):
        load_encoder(str(folder))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["今天的足球比赛很好看", "HP(+) 未见癌"], "chinese"),
        (["Where is my card?", "The transfer failed"], "english"),
        (["Wo ist meine Karte?", "Die Zahlung ist fehlgeschlagen"], "other"),
        (["カードはどこですか", "送金に失敗しました"], "other"),
    ],
)
def test_the_default_encoder_goes_by_language(texts, expected):
    assert language(Texts(texts)) == expected


@pytest.mark.parametrize("model", ["embedding", "bert", "auto"])
def test_the_file_predicts_without_the_folder(model, encoder, tmp_path):
    folder = shutil.copytree(encoder, tmp_path / "private-folder")
    settings = {"encoder": str(folder)} | ({"epochs": 1} if model == "bert" else {})
    classifier = fenlei.Classifier(model, settings).fit(*separable())
    classifier.save(tmp_path / "m.fenlei")
    shutil.rmtree(folder)
    assert b"private-folder" not in (tmp_path / "m.fenlei").read_bytes()
    loaded = fenlei.load(tmp_path / "m.fenlei")
    np.testing.assert_array_equal(loaded.predict_proba(PROBES), classifier.predict_proba(PROBES))


def test_a_new_process_predicts_offline_and_with_no_cache(encoder, tmp_path):
    classifier = fenlei.Classifier("embedding", {"encoder": encoder}).fit(*separable())
    classifier.save(tmp_path / "m.fenlei")
    script = "import fenlei; print(fenlei.load('m.fenlei').predict_proba(['a cat']).tolist())"
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "empty")}
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=offline)
    np.testing.assert_allclose(json.loads(printed), classifier.predict_proba(["a cat"]), atol=1e-5)


@pytest.mark.parametrize("family", FAMILIES)
def test_other_families_are_read_in_windows_and_stored(family, encoder, tmp_path, fit):
    folder = shutil.copytree(encoder, tmp_path / family)
    words = load_encoder(encoder).vocabulary
    config = transformers.AutoConfig.for_model(family, vocab_size=words, **FAMILIES[family])
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    model = fit("embedding", encoder=str(folder))
    restored = type(model).restore(model.state(), 3)
    np.testing.assert_array_equal(restored.scores(Texts(PROBES)), model.scores(Texts(PROBES)))


def test_the_vector_is_the_mean_of_what_transformers_gives(encoder, fit):
    model = fit("embedding")
    batch = transformers.AutoTokenizer.from_pretrained(encoder)("足球 cat", return_tensors="pt")
    with torch.no_grad():
        expected = transformers.AutoModel.from_pretrained(encoder)(**batch)[0].mean(1)
    np.testing.assert_allclose(model._vectors(Texts(["足球 cat"])), expected, atol=5e-3)


def test_folds_share_one_encoding_of_each_text(fit, monkeypatch):
    encoded, outputs = [], embedding.outputs

    def counting(network, windows, *rest):
        encoded.append(len(windows.sizes))
        return outputs(network, windows, *rest)

    monkeypatch.setattr(embedding, "outputs", counting)
    data = samples.examples(*separable())
    for fold in range(3):
        scored = np.arange(len(data)) % 3 == fold
        model = fit("embedding", data.take(np.flatnonzero(~scored)))
        model.scores(data.texts.take(np.flatnonzero(scored)))
    assert encoded == [len(data), len(data.classes)]


def test_fine_tuning_leaves_the_shared_encoder_as_it_was(fit):
    before = fit("embedding").scores(Texts(PROBES))
    fit("bert", epochs=1)
    np.testing.assert_array_equal(fit("embedding").scores(Texts(PROBES)), before)


@pytest.mark.parametrize(("name", "settings"), [("embedding", {}), ("bert", {"epochs": 1})])
def test_bf16_changes_the_fit_only_slightly(name, settings, fit):
    half, full = (
        fit(name, separable(30), bf16=bf16, **settings).scores(Texts(PROBES))
        for bf16 in (True, False)
    )
    assert 0 < np.abs(half - full).max() < 0.1


def test_a_window_longer_than_the_encoder_takes_is_refused(fit):
    with pytest.raises(FenleiError, match="at most 64 tokens"):
        fit("bert", length=65)


@pytest.mark.parametrize(
    "forged",
    [
        {"num_hidden_layers": 10**9},
        {"hidden_size": 2**20},
        {"vocab_size": 5},
        {"model_type": "os.system"},
        {"model_type": "clip"},
    ],
)
def test_a_forged_configuration_is_refused(forged, encoder):
    state = load_encoder(encoder).state()
    state["config"] = json.dumps(json.loads(state["config"]) | forged)
    with pytest.raises(ValueError, match="cannot be rebuilt"):
        Encoder.restore(state)


def test_a_stored_configuration_cannot_name_code(encoder):
    state = load_encoder(encoder).state()
    named = dict.fromkeys(["_attn_implementation_internal", "attn_implementation"], "eager")
    state["config"] = json.dumps(json.loads(state["config"]) | named | {"auto_map": {"A": "b.C"}})
    config = Encoder.restore(state).transformer.config
    assert config._attn_implementation == "sdpa"
    assert not hasattr(config, "auto_map")
