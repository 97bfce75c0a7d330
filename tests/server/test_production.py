"""Swapping models, metrics, chosen classes, and explanations that nobody waits for."""

import hashlib
import json
import shutil
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import httpx
import psutil
import samples
from prometheus_client.parser import text_string_to_metric_families

import fenlei


def checksum(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def test_a_replaced_model_is_swapped_in_and_a_bad_one_is_not(start_server, tickets_model, tmp_path):
    path, other, done = tmp_path / "m.fenlei", tmp_path / "other", Event()
    fenlei.Classifier("linear").fit(*samples.separable()).save(other)
    server = start_server(shutil.copyfile(tickets_model, path))
    classes = {checksum(each): set(fenlei.load(each).classes_) for each in (tickets_model, other)}

    def ask():
        seen = set()
        while not done.is_set():
            answer = server.http.post("/predict", json={"texts": ["足球"]}).json()
            assert answer["predictions"][0]["predicted"] in classes[answer["checksum"]]
            seen.add(answer["checksum"])
        return seen

    with ThreadPoolExecutor() as pool:
        asking = pool.submit(ask)
        try:
            path.write_bytes(other.read_bytes()[:-9])
            server.wait_for(lambda: "earlier model is still served" in server.log.read_text())
            server.process.send_signal(signal.SIGHUP)
            assert server.http.get("/model").json()["checksum"] == checksum(tickets_model)
            shutil.copyfile(other, path)
            server.wait_for(lambda: server.http.get("/model").json()["checksum"] == checksum(other))
            time.sleep(0.2)
        finally:
            done.set()
    assert asking.result() == classes.keys() and "fenlei-model-" not in server.log.read_text()


def test_metrics_count_answers_behind_the_key_and_hold_no_text(start_server, tickets_model):
    server, key = start_server(tickets_model, "secret"), {"X-API-Key": "secret"}
    texts = ["快递三天了还没有送到", "快递三天了还没有送到", "zzz"]
    answers = server.http.post("/predict", json={"texts": texts}, headers=key).json()["predictions"]
    assert server.http.get("/metrics").status_code == 401
    server.http.get("/zzz", headers=key)
    page = server.http.get("/metrics", headers=key).text
    found = {
        (each.name, *each.labels.values()): each.value
        for family in text_string_to_metric_families(page)
        for each in family.samples
    }
    assert found["fenlei_requests_total", "/predict", "200"] == 1
    assert found["fenlei_requests_total", "/metrics", "401"] == 1
    assert found["fenlei_request_seconds_count", "/predict"] == 1
    given = [each["predicted"] for each in answers]
    assert found["fenlei_predictions_total", given[0]] == given.count(given[0])
    assert found["fenlei_review_rate",] == sum(each["review"] for each in answers) / 3
    assert "zzz" not in page and "送到" not in page


def test_chosen_classes_work_as_in_python(server, tickets_model):
    classifier, texts = fenlei.load(tickets_model), fenlei.read(samples.TICKETS).texts[:40]
    label = classifier.classes_[1]
    asked = {"probability": [label], "threshold": {label: 0.1}, "only": [label]}
    answer = server.http.post("/predict", json={"texts": texts, **asked}).json()
    assert answer["predictions"] == classifier.classify(texts, **asked)
    assert 0 < answer["dropped"] == 40 - len(answer["predictions"])
    query = asked | {"threshold": f"{label}=0.1", "format": "jsonl", "name": "a.txt"}
    file = server.http.post("/label", params=query, content="\n".join(texts))
    assert json.loads(file.headers["Fenlei-Summary"])["dropped"] == answer["dropped"]


def test_long_explanations_hold_up_nothing_and_end_with_their_clients(start_server, tmp_path):
    fenlei.Classifier("forest", {"tokens": "both"}).fit(*samples.separable()).save(tmp_path / "m")
    server = start_server(tmp_path / "m")
    text = "".join(chr(0x4E00 + 7 * at % 9000) for at in range(99_000))
    body = json.dumps({"texts": [text], "explain": True}).encode()
    head = f"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
    clients = [socket.create_connection(("127.0.0.1", server.port)) for _ in range(30)]
    for client in clients:
        client.sendall(head.encode() + body)
    plain = httpx.post(f"{server.url}/predict", json={"texts": [text]}, timeout=60, trust_env=False)
    assert plain.status_code == 200
    for client in clients:
        client.close()
    process = psutil.Process(server.process.pid)
    server.wait_for(lambda: process.cpu_percent(0.3) < 10)
    assert 'route="/predict",status="200"} 1.0' in server.http.get("/metrics").text
