"""The server as a process: its socket, its limits on the wire, and how it stops."""

import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import psutil
import pytest

from fenlei.server.schemas import MAX_BODY_BYTES, MAX_UPLOAD_BYTES

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals")


def begin(server, path, **headers):
    connection = HTTPConnection("127.0.0.1", server.port, timeout=120)
    connection.putrequest("POST", path)
    for name, value in headers.items():
        connection.putheader(name.replace("_", "-"), value)
    connection.endheaders()
    return closing(connection)


def test_it_listens_on_loopback_only(server):
    sockets = psutil.Process(server.process.pid).net_connections()
    assert [each.laddr.ip for each in sockets if each.status == "LISTEN"] == ["127.0.0.1"]
    assert server.http.get("/health", headers={"Host": "other.example"}).status_code == 400


def test_another_address_needs_a_key(cli, tickets_model, monkeypatch):
    monkeypatch.setenv("FENLEI_API_KEY", " ")
    monkeypatch.setattr(socket.socket, "bind", lambda *_: pytest.fail("it bound the address"))
    ran = cli("serve", tickets_model, "--host", "0.0.0.0")
    assert ran.code == 2 and "FENLEI_API_KEY" in ran.err


def test_a_port_in_use_is_a_clear_error(cli, tickets_model, server):
    ran = cli("serve", tickets_model, "--port", server.port)
    assert ran.code == 2 and "--port" in ran.err


@pytest.mark.parametrize(
    "path, limit", [("/predict", MAX_BODY_BYTES), ("/label", MAX_UPLOAD_BYTES)]
)
def test_an_oversized_body_is_refused_before_it_is_sent(server, path, limit):
    with begin(server, path, Content_Length=limit + 1) as connection:
        assert connection.getresponse().status == 413


def test_a_body_of_no_stated_length_is_cut_off_at_the_limit(server):
    with begin(server, "/predict", Transfer_Encoding="chunked") as connection:
        connection.send(b"%x\r\n" % (2 * MAX_BODY_BYTES) + b" " * (MAX_BODY_BYTES + 1))
        assert connection.getresponse().status == 413


def test_an_abandoned_upload_is_removed(server):
    server.wait_for(lambda: not any(server.temporary.iterdir()))
    with begin(server, "/label", Content_Length=1000) as connection:
        connection.send(b"the first part")
        server.wait_for(lambda: any(server.temporary.iterdir()))
        assert server.http.post("/predict", json={"texts": ["退货"]}).status_code == 200
    server.wait_for(lambda: not any(server.temporary.iterdir()))


@posix_only
def test_a_stuck_upload_holds_up_neither_small_requests_nor_sigterm(start_server, tickets_model):
    server = start_server(tickets_model)
    assert server.http.post("/columns", content="退货退款").status_code == 200
    (reader,) = psutil.Process(server.process.pid).children()
    reader.suspend()  # It now stands for an upload that takes very long.
    with ThreadPoolExecutor() as pool:
        upload = pool.submit(server.http.post, "/label", content="退货退款")
        server.wait_for(lambda: any(server.temporary.glob("*/model")))
        for _ in range(20):
            assert server.http.post("/predict", json={"texts": ["退货"]}).status_code == 200
        assert not upload.done()
        server.process.terminate()
        assert upload.result().status_code == 503
    assert server.process.wait(60) == 0
    assert not reader.is_running() or reader.status() == psutil.STATUS_ZOMBIE
    assert not any(server.temporary.iterdir())
    assert "Traceback" not in server.log.read_text("utf-8")


def test_plain_prediction_imports_neither_the_server_nor_dask(tickets_model):
    command = [sys.executable, "-X", "importtime", "-m", "fenlei", "predict", tickets_model, "-"]
    imports = subprocess.run(command, input=b"a", capture_output=True, check=True).stderr.decode()
    assert "fenlei.workflows.predict" in imports
    for name in ("fastapi", "uvicorn", "distributed", "fenlei.server", "predict_folder"):
        assert name not in imports
