"""Another person on the same computer can reach the app's port, and must get nothing from it."""

import os
import re
import socket

import httpx
import pytest
from starlette.testclient import TestClient

from fenlei.app import access
from fenlei.app.routes import Services
from fenlei.app.run import create_app
from fenlei.app.workspace import Workspace

ON_LINUX = pytest.mark.skipif(not access.SOCKETS.exists(), reason="needs /proc")


@pytest.fixture
def stranger(tmp_path):
    app = create_app(Services(Workspace(tmp_path / "projects")), "secret")
    return TestClient(app, "http://127.0.0.1:8765", client=("127.0.0.1", 50000))


def test_without_the_systems_word_it_takes_the_key(stranger, monkeypatch, tmp_path):
    monkeypatch.setattr(access, "SOCKETS", tmp_path / "none")
    for path in ("/", "/api/projects", "/?key=", "/?key=密钥"):
        refused = stranger.get(path)
        assert refused.status_code == 403
        assert "who started it" in refused.text and "启动" in refused.text
    assert stranger.post("/api/projects", json={"name": "a"}).status_code == 403
    assert stranger.get("/?key=secret").url.query == b""
    assert stranger.get("/api/projects").json()["projects"] == []


@ON_LINUX
@pytest.mark.parametrize(
    ("user", "inode", "status"), [(7, 5, 200), (0, 5, 200), (8, 5, 403), (0, 0, 403)]
)
def test_linux_says_whose_a_connection_is(user, inode, status, stranger, monkeypatch, tmp_path):
    row = "1: 0100007F:{} 0100007F:{} 01 0:0 00:0 0 {} 0 {} 1\n"
    sockets = tmp_path / "tcp"
    sockets.write_text(row.format("223D", "C350", 7, 4) + row.format("C350", "223D", user, inode))
    monkeypatch.setattr(access, "SOCKETS", sockets)
    monkeypatch.setattr(os, "getuid", lambda: 7)
    assert stranger.get("/api/projects").status_code == status


def test_a_port_that_the_owner_has_left_admits_nobody(monkeypatch):
    guard, answers = access.OwnerOnly(secret="secret"), iter([True, False])
    monkeypatch.setattr(access, "_is_from_owner", lambda scope: next(answers))
    scope = {"type": "http", "method": "GET", "path": "/", "query_string": b""}
    scope |= {"headers": [(b"host", b"localhost")], "server": ("127.0.0.1", 8765)}
    owners, strangers = (scope | {"client": ("127.0.0.1", port)} for port in (50000, 50000))
    assert guard.refusal(owners) is None and guard.refusal(owners) is None
    assert guard.refusal(strangers).status_code == 403


@ON_LINUX
def test_a_real_connection_of_another_user_needs_the_printed_address(app):
    if os.getuid():
        pytest.skip("only root can act as another user")
    private = httpx.URL(re.search(r"http://\S+key=\S+", app.log.read_text("utf-8"))[0])
    for path, status in ((b"/api/projects", b"403"), (private.raw_path, b"307")):
        os.seteuid(65534)
        try:
            connection = socket.socket()
        finally:
            os.seteuid(0)
        with connection:
            connection.connect(("127.0.0.1", app.port))
            connection.sendall(b"GET %s HTTP/1.1\r\nHost: localhost\r\n\r\n" % path)
            assert connection.recv(100).split()[1] == status
