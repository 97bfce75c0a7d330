import json
import subprocess
import sys
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
import samples
from app_client import Client
from hypothesis import given, settings
from hypothesis import strategies as st
from servers import running
from tiny_encoder import build_tiny_encoder, knowing_encoder, told_by_rare_characters

import fenlei
from fenlei.inference import model_file
from fenlei.models.cascade import DEFAULT_ENCODERS, Cascade
from fenlei.models.encoder_settings import Tuning
from fenlei.models.neural.cloze import Cloze
from fenlei.models.neural.devices import CPU
from fenlei.models.neural.fine_tuning import FineTuner
from fenlei.models.registry import Entry
from fenlei.text.texts import Texts

TEXTS, LABELS = told_by_rare_characters(540)
NEW, TRUTH = told_by_rare_characters(150, seed=1)


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    return {"encoder": knowing_encoder(tmp_path_factory.mktemp("knowing")), "epochs": 1}


@pytest.fixture
def lessons(monkeypatch):
    """The texts of each time that an encoder is taught."""
    taught, learn = [], FineTuner.learn

    def recorded(self, data, *arguments, **options):
        taught.append(set(data.texts.raw))
        learn(self, data, *arguments, **options)

    monkeypatch.setattr(FineTuner, "learn", recorded)
    return taught


@pytest.fixture(scope="module")
def saved(quick, tmp_path_factory):
    path = tmp_path_factory.mktemp("cascade") / "model.fenlei"
    fenlei.Classifier("cascade", quick).fit(TEXTS, LABELS).save(path)
    return path


@pytest.fixture(scope="module")
def model(saved):
    return fenlei.load(saved)


def test_the_encoder_answers_what_auto_cannot(model):
    answers, auto = model.classify(NEW), fenlei.Classifier().fit(TEXTS, LABELS)
    assert model.score(NEW, TRUTH) > 0.95 > 0.85 > auto.score(NEW, TRUTH)
    kept = [at for at, each in enumerate(answers) if each["answered_by"] == "linear"]
    assert 0.4 < len(kept) / len(NEW) < 0.8
    assert [answers[at]["predicted"] for at in kept] == auto.predict(NEW)[kept].tolist()
    assert model.classify([""])[0]["answered_by"] == "linear"
    assert model.classify([]) == []


def test_one_fine_tuning_gives_the_model_and_its_score(quick, lessons):
    training = fenlei.train(fenlei.Dataset(TEXTS, LABELS), "cascade", quick)
    scored = {TEXTS[at] for at in training.evaluation.outcomes.positions}
    assert len(lessons) == 1 and len(scored) > 100 and not scored & lessons[0]
    assert training.scores["accuracy"] > 0.93
    assert any("go on to the encoder" in note for note in training.notes)


def test_dated_rows_are_scored_by_an_encoder_that_never_saw_them(quick, lessons):
    times = [datetime(2026, 1, 1) + timedelta(days) for days in range(len(TEXTS))]
    fenlei.train(fenlei.Dataset(TEXTS, LABELS, times=times), "cascade", quick)
    assert len(lessons) == 3  # The earlier rows are few, so their encoder goes on to all of them.
    assert not set(TEXTS[-100:]) & (lessons[1] | lessons[2])


@settings(max_examples=15)
@given(st.lists(st.sampled_from([*NEW[:30], "", NEW[0] * 40]), min_size=1, max_size=12))
def test_an_answer_does_not_depend_on_its_batch(model, texts):
    assert model.classify(texts) == [model.classify([text])[0] for text in texts]


def test_an_encoder_that_earns_nothing_is_left_out(cli, tmp_path):
    texts, labels = samples.separable(150)
    pl.DataFrame({"text": texts, "label": labels}).write_csv("a.csv")
    encoder = f"encoder={build_tiny_encoder(tmp_path / 'random')}"
    ran = cli("train", "a.csv", "--model", "cascade", "--set", encoder, "--set", "epochs=1")
    assert "should take about" in ran.err and "was left out" in ran.err
    model = fenlei.load("a.fenlei")
    assert len(model.predictor.model.members) == 1
    assert {each["answered_by"] for each in model.classify(NEW)} == {"linear"}
    assert (model.predict(NEW) == fenlei.Classifier().fit(texts, labels).predict(NEW)).all()


def test_predicting_imports_no_pytorch_and_sends_no_telemetry(saved, model):
    script = (
        "import fenlei, json, os, sys; os.environ.pop('ORT_DISABLE_TELEMETRY', None);"
        "answers = fenlei.load(sys.argv[1]).classify(json.load(sys.stdin));"
        "assert not {'torch', 'transformers', 'sklearn'} & set(sys.modules);"
        "assert os.environ['ORT_DISABLE_TELEMETRY'] == '1'; print(json.dumps(answers))"
    )
    command = [sys.executable, "-c", script, saved]
    printed = subprocess.run(command, input=json.dumps(NEW).encode(), capture_output=True)
    assert json.loads(printed.stdout) == model.classify(NEW), printed.stderr


@pytest.mark.parametrize(
    "forge",
    [
        lambda own: own["nodes"].append(["Loop", [], ["x"], {}]),
        lambda own: own["nodes"].append(["Constant", [], ["x"], {"value": {"location": "a"}}]),
        lambda own: own["nodes"][0][3].update(body={"location": "a"}),
        lambda own: own["constants"].update(x={"data_location": 1, "location": "a"}),
        lambda own: own["constants"].popitem(),
        lambda own: own.update(length=10_000),
        lambda own: own.update(frame=[[10**9], []]),
    ],
)
def test_a_forged_graph_is_refused(saved, tmp_path, forge):
    state = model_file.read(saved, dict)
    forge(state["model"]["members"][1])
    model_file.write(tmp_path / "forged", state)
    with pytest.raises(fenlei.FenleiError, match="the encoder cannot be rebuilt"):
        fenlei.load(tmp_path / "forged")


def test_files_frames_and_explanations_follow_the_route(cli, saved, model):
    answers = model.classify(NEW[:12], explain=True)
    routes = [each["answered_by"] for each in answers]
    assert set(routes) == {"linear", "encoder"} and all(each["explanation"] for each in answers)
    assert model.classify_frame(NEW[:12])["answered_by"].to_list() == routes
    pl.DataFrame({"text": NEW[:12]}).write_csv("new.csv")
    assert cli("predict", saved, "new.csv", "-o", "out.csv").code == 0
    assert pl.read_csv("out.csv")["answered_by"].to_list() == routes
    cascade, texts = model.predictor.model, Texts(NEW[:12])
    scores, is_sent = cascade.routed(texts)
    for route in (False, True):
        own = cascade.route(route).scores(texts)
        np.testing.assert_allclose(own[is_sent == route], scores[is_sent == route], atol=1e-4)


def test_several_labels(quick):
    def both(labels):
        return [[label, "文体"] if label == "体育" else [label] for label in labels]

    model = fenlei.Classifier("cascade", quick).fit(TEXTS, both(LABELS))
    assert model.score(NEW, both(TRUTH)) > 0.9


def test_levels_rules_weights_and_a_metric(quick):
    def paths(labels):
        return [f"{'经济' if label == '财经' else '生活'}/{label}" for label in labels]

    model = fenlei.Classifier("cascade", quick, metric="macro_f1")
    rules, weights = [{"contains": "hello", "class": "生活/美食"}], np.linspace(1, 2, len(TEXTS))
    model.fit(TEXTS, paths(LABELS), sample_weight=weights, levels="/", rules=rules)
    assert model.score(NEW, paths(TRUTH)) > 0.93 and isinstance(model.predictor.model, Cascade)
    (answer,) = model.classify(["hello 股票"])
    assert answer["predicted"] == "生活/美食" and answer["levels"][0]["label"] == "生活"


def test_a_machines_rows_and_unlabelled_ones_teach_the_encoder(quick, lessons):
    machine, pool = (TEXTS[90:300], LABELS[90:300]), TEXTS[300:]
    model = fenlei.Classifier("cascade", quick)
    model.fit(TEXTS[:90], LABELS[:90], unlabelled=pool, machine_labelled=machine)
    assert len(lessons[0] & set(machine[0])) > 150 and len(lessons[0] & set(pool)) > 50
    assert lessons[-1] >= set(TEXTS[:90]) and not lessons[0] >= set(TEXTS[:90])
    assert model.score(NEW, TRUTH) > 0.85


def test_a_cloze_prompt_finds_the_name_that_the_encoder_expects(tmp_path):
    import torch
    from transformers import BertForMaskedLM

    folder = build_tiny_encoder(tmp_path, "好差评这是【】很")
    data = samples.examples(["很好", "很差", "好好", "差差"], ["好评", "差评"] * 2)
    assert Cloze.of(str(folder), CPU, data, data.texts) is None
    torch.manual_seed(0)
    network = BertForMaskedLM.from_pretrained(folder).eval()
    network.save_pretrained(folder)
    cloze = Cloze.of(str(folder), CPU, data, data.texts)
    number, wanted = cloze.tokens.tokenizer.token_to_id, []
    for text in data.texts.raw:
        tokens = torch.tensor(
            cloze.tokens.tokenizer.encode(f"【__】{text}。这是__。".replace("_", "[MASK]")).ids
        )
        gaps = network(tokens[None]).logits[0, tokens == number("[MASK]")].detach()
        wanted.append([gaps[range(4), list(map(number, 2 * name))].sum() for name in data.classes])
    wanted = np.array(wanted) - np.mean(wanted, axis=0)
    np.testing.assert_allclose(cloze.scores(data.texts), wanted, atol=0.01 * np.abs(wanted).max())


def test_few_labels_learn_from_the_frozen_encoders_guesses(quick, lessons):
    model = fenlei.Classifier("cascade", quick).fit(TEXTS[:60], LABELS[:60], unlabelled=TEXTS[60:])
    assert [len(each & set(TEXTS[60:])) > 150 for each in lessons] == [True] * 3
    assert model.score(NEW, TRUTH) > 0.85


@pytest.mark.parametrize(
    "kind",
    ["bert", "roberta", "distilbert", "albert", "electra", "mpnet", "modernbert", "deberta-v2"],
)
def test_any_kind_of_encoder_scores_in_bytes_as_it_did(kind, tmp_path):
    import torch
    import transformers

    folder = build_tiny_encoder(tmp_path, "".join(sorted(set("".join(NEW)))))
    sizes = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    sizes |= {"hidden_dim" if kind == "distilbert" else "intermediate_size": 64}
    config = transformers.AutoConfig.for_model(kind, vocab_size=400, pad_token_id=0, **sizes)
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    texts = Texts([*NEW[:20], NEW[0] * 5])
    tuner = FineTuner(Tuning(str(folder), depth=1), texts, 3, 0)
    wanted = tuner.scores(texts)
    np.testing.assert_allclose(tuner.quantised().scores(texts), wanted, atol=0.1 * wanted.std())


@pytest.mark.parametrize("limit", [{"budget": 10}, {"max_size": 10}])
def test_limits_are_refused_before_any_work(limit):
    with pytest.raises(fenlei.FenleiError, match="depth"):
        fenlei.Classifier("cascade", **limit).fit(TEXTS, LABELS)


def test_the_app_trains_one_when_asked_and_only_where_it_can(quick, tmp_path, monkeypatch):
    from fenlei.app import training
    from fenlei.app.jobs import in_project

    monkeypatch.setitem(DEFAULT_ENCODERS, "chinese", quick["encoder"])
    with running(["app", tmp_path / "projects"], tmp_path) as app:
        client = Client(app.http)
        client.add({"text": TEXTS[:150], "label": LABELS[:150]})
        client.post("settings", cascade=True)
        (folder,) = (tmp_path / "projects").glob("*/")
        for has_pytorch in (False, True):
            with monkeypatch.context() as patched:
                patched.setattr(Entry, "installed", has_pytorch)
                in_project(f"{training.__name__}:train_model", folder, tmp_path)
            path = tmp_path / "model.fenlei"
            path.write_bytes(client.get(f"models/{client.state()['model']}/file"))
            assert fenlei.load(path).model == ("cascade" if has_pytorch else "auto")
        month = client.add({"text": NEW}, "month.csv", is_month=True)
        assert 0 < client.file(month)["counts"]["rows"] == len(set(NEW))
