import asyncio
import json
from unittest.mock import Mock

import pytest
from fastapi.testclient import TestClient
from samples import multilabel, separable

import fenlei
from fenlei.server import schemas
from fenlei.server.app import create_app
from fenlei.server.guard import Access
from fenlei.server.served import Batcher, Served, Slot

TEXTS = ["我的快递到哪了", "😀裙子太大了，我要退货退款", "hello", "发票怎么开"]
SECRET = "绝密病历"


def client_of(classifier, access=None):
    return TestClient(create_app(classifier, access), base_url="http://localhost")


@pytest.fixture(scope="module")
def classifier(tickets_model):
    return fenlei.load(tickets_model)


@pytest.fixture(scope="module")
def client(classifier):
    return client_of(classifier)


@pytest.mark.parametrize(
    "options", [{}, {"top": 2}, {"explain": True}, {"target_accuracy": 0.99, "top": 50}]
)
@pytest.mark.parametrize("texts", [[], TEXTS[:1], TEXTS * 25])
def test_answers_equal_pythons(client, classifier, texts, options):
    answer = client.post("/predict", json={"texts": texts, **options}).json()
    assert answer["predictions"] == classifier.classify(texts, **options)
    schemas.Predictions.model_validate(answer)


def test_answers_equal_the_command_lines(client, cli, tickets_model, tmp_path):
    (tmp_path / "new.txt").write_text("\n".join(TEXTS), "utf-8")
    rows = cli("predict", tickets_model, "new.txt", "--json").json["predictions"]
    served = client.post("/predict", json={"texts": TEXTS}).json()["predictions"]
    for row, record in zip(rows, served, strict=True):
        assert record == pytest.approx({name: row[name] for name in record}, abs=1e-6)


def test_labels_come_back_as_they_went_in():
    texts, labels = separable()
    numbers = [ord(label[0]) for label in labels]
    for data in ((texts, numbers), multilabel()):
        classifier = fenlei.Classifier("linear").fit(*data)
        answer = client_of(classifier).post("/predict", json={"texts": data[0][:5]}).json()
        assert [each["predicted"] for each in answer["predictions"]] == list(
            classifier.predict(data[0][:5])
        )


def test_a_null_or_broken_text_does_not_fail_its_batch(client):
    body = json.dumps({"texts": [None, " ", "退货\ud83d退款", TEXTS[0]], "explain": True})
    null, blank, broken, whole = client.post("/predict", content=body).json()["predictions"]
    assert null == blank
    assert (null["predicted"], null["review"], null["reason"]) == (None, True, "empty text")
    assert (broken["predicted"], whole["predicted"]) == ("退货退款", "物流配送")


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"[" * 100_000,
        f'{{"texts": ["{SECRET}"'.encode(),
        f'{{"texts": ["{SECRET}"]}}'.encode("gbk"),
        f'["{SECRET}"]'.encode(),
        f'{{"texts": "{SECRET}"}}'.encode(),
        f'{{"texts": [["{SECRET}"]]}}'.encode(),
        f'{{"texts": [], "{SECRET}": 1}}'.encode(),
        b'{"texts": ["a"], "top": 0}',
        b'{"texts": ["a"], "target_accuracy": 97}',
        b'{"texts": ["a"], "target_accuracy": NaN}',
    ],
    ids=range(11),
)
def test_a_bad_body_gets_422_and_is_not_echoed(client, body):
    response = client.post("/predict", content=body)
    assert response.status_code == 422
    assert '"texts"' in response.json()["detail"] and SECRET not in response.json()["detail"]


@pytest.mark.parametrize(
    "body",
    [
        {"texts": ["a"] * (schemas.MAX_TEXTS + 1)},
        {"texts": ["a"] * (schemas.MAX_EXPLAINED_TEXTS + 1), "explain": True},
        {"texts": ["a" * (schemas.MAX_EXPLAINED_CHARACTERS + 1)], "explain": True},
    ],
)
def test_too_much_work_gets_413(client, body):
    response = client.post("/predict", json=body)
    assert response.status_code == 413
    assert "A request may have" in response.json()["detail"]


def test_a_failure_is_logged_without_its_message(client, classifier, monkeypatch, caplog):
    def fail(texts, **options):
        raise KeyError(texts[0])

    monkeypatch.setattr(classifier, "classify", fail)
    response = client.post("/predict", json={"texts": [SECRET]})
    assert response.status_code == 500
    assert "KeyError" in caplog.text and SECRET not in caplog.text + response.text


def test_the_model_and_the_routes_are_described(client, classifier):
    assert client.get("/health").json() == {"status": "ok"}
    checksum = client.post("/predict", json={"texts": []}).json()["checksum"]
    described = classifier.describe() | {"limits": schemas.LIMITS, "checksum": checksum}
    assert client.get("/model").json() == described
    paths = client.get("/openapi.json").json()["paths"]
    assert set(paths) == {"/predict", "/health", "/model", "/columns", "/label", "/metrics"}
    body = paths["/predict"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    selecting = {"probability", "threshold", "only"}
    assert set(body["properties"]) == {"texts", "top", "explain", "target_accuracy"} | selecting
    assert client.get("/docs").status_code == 404


@pytest.mark.parametrize(
    "headers, status",
    [
        ({"Host": "127.0.0.1:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "other.example"}, 400),
        ({"Host": "localhost.example"}, 400),
        ({"Host": "other.example@localhost"}, 400),
        ({"Host": "[::1"}, 400),
        ({"Origin": "http://localhost"}, 200),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-origin", "Origin": "https://proxy.example"}, 200),
    ],
)
def test_other_sites_are_refused(client, headers, status):
    assert client.post("/predict", json={"texts": ["a"]}, headers=headers).status_code == status


def test_a_key_guards_all_that_uses_the_model(classifier):
    client = client_of(classifier, Access("open-sesame", local=False))
    client.headers["Host"] = "models.example"
    for wrong in ({}, {"Authorization": "Bearer open"}, {"X-API-Key": ""}):
        assert client.get("/model", headers=wrong).status_code == 401
        for path in ("/predict", "/columns", "/label"):
            assert client.post(path, json={"texts": ["a"]}, headers=wrong).status_code == 401
    for right in ({"Authorization": "Bearer open-sesame"}, {"X-API-Key": "open-sesame"}):
        assert client.post("/predict", json={"texts": ["a"]}, headers=right).status_code == 200
    for path in ("/", "/page/page.js", "/health"):
        assert client.get(path).status_code == 200


def test_requests_that_arrive_together_share_a_call_and_keep_their_own_answers(
    classifier, monkeypatch
):
    asked = [TEXTS[:1], [], TEXTS[1:], [None]]
    expected, batcher = list(map(classifier.classify, asked)), Batcher(Slot(Served.of(classifier)))
    monkeypatch.setattr(classifier, "classify", spy := Mock(wraps=classifier.classify))

    async def together():
        batcher.classify(TEXTS).cancel()
        return await asyncio.gather(*map(batcher.classify, asked))

    assert [answers for _, answers in asyncio.run(together())] == expected
    assert spy.call_count == 1
