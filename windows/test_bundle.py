"""The bundle as its users start it. These run on its own Python; check.py starts them.

They install and uninstall fenlei, and write to the user's folder: never run them on a real PC.
"""

import csv
import ctypes
import io
import json
import locale
import os
import subprocess
import sys
import time
import winreg
from contextlib import contextmanager, suppress
from pathlib import Path

import graphs
import httpx
import pytest
from app_client import Client
from openpyxl import load_workbook
from samples import ROOT, TICKETS

UNPACKED = Path(sys.prefix).parent
INSTALLER = r"C:\setup.exe"
INSTALLED = Path(os.environ["LOCALAPPDATA"], "Programs", "fenlei")
DESKTOP_SHORTCUT = Path.home() / "Desktop" / "fenlei 文本分类.lnk"
MENU = Path(os.environ["APPDATA"], "Microsoft/Windows/Start Menu/Programs/fenlei")
UNINSTALL_KEY = r"Software\Microsoft\Windows\CurrentVersion\Uninstall\fenlei"
PROJECTS = Path.home() / "fenlei-projects"
TITLE = "fenlei（关闭此窗口即可退出）"
CLOSE = 0x10

windows = ctypes.windll.user32
with TICKETS.open(encoding="utf-8-sig", newline="") as tickets:
    TRUTH = {row["内容"]: [row["类别"]] for row in csv.DictReader(tickets)}


@pytest.fixture(autouse=True)
def _a_chinese_pc_with_no_network(monkeypatch):
    monkeypatch.delenv("LC_MESSAGES", raising=False)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


def eventually(condition):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return found


def typed(*arguments, cwd):
    command = subprocess.list2cmdline([UNPACKED / "fenlei.cmd", *arguments])
    return subprocess.run(command, shell=True, cwd=cwd, input=b"", capture_output=True)


@pytest.fixture
def double_click(tmp_path, monkeypatch):
    """Open a program, and give the address that it sends to the browser."""
    opened, browser = tmp_path / "opened.txt", tmp_path / "browser.cmd"
    browser.write_text('@echo %* > "%~dp0new.txt"\n@move "%~dp0new.txt" "%~dp0opened.txt"\n')
    monkeypatch.setenv("BROWSER", str(browser))

    def click(path):
        opened.unlink(missing_ok=True)
        os.startfile(path)
        eventually(opened.exists)
        return opened.read_text().strip()

    return click


@contextmanager
def browsing(address):
    """Afterwards, close the app's window as a person would."""
    home = address.partition("/?")[0]
    with httpx.Client(base_url=home, timeout=300, trust_env=False) as http:
        try:
            assert http.get("/").status_code == 403
            assert http.get(address, follow_redirects=True).status_code == 200
            yield http
        finally:
            eventually(lambda: close_window(http))


def close_window(http):
    if window := windows.FindWindowW(None, TITLE):
        windows.PostMessageW(window, CLOSE, 0, 0)
        return False
    with suppress(httpx.TransportError):
        return not http.get("/")
    return True


def test_this_is_like_a_chinese_pc():
    assert locale.getencoding() == "cp936" and not sys.flags.utf8_mode
    assert " " in sys.prefix and not sys.prefix.isascii()


def test_it_is_whole():
    names = {"启动 fenlei.exe", "使用指南.html", "fenlei.cmd", "licences.txt", "fenlei-python"}
    assert {path.name for path in UNPACKED.iterdir()} == names
    licences = (UNPACKED / "licences.txt").read_text("utf-8")
    for package in ("fenlei", "python", "numba", "vc14_runtime", "spacy-model-zh_core_web_md"):
        assert f"=\n{package} " in licences
    for package, terms in (("rjieba", "Permission is hereby granted"), ("tokenizers", "APPENDIX")):
        assert terms in licences.partition(f"=\n{package} ")[2].split("=" * 80)[1]
    extras = "import bz2, lzma, ssl, openai, zoneinfo; zoneinfo.ZoneInfo('Asia/Shanghai')"
    subprocess.run([sys.executable, "-I", "-c", extras], check=True)


def test_the_main_job_with_word_vectors(tmp_path):
    (tmp_path / "工单 [1].csv").write_bytes(TICKETS.read_text("utf-8-sig").encode("gbk"))
    (tmp_path / "新 工单.txt").write_bytes("快递三天了还没有送到\r\n".encode("gbk"))
    options = "-o", "模型.fenlei", "--set", "vectors=auto", "--report", "报告.html"
    trained = typed("train", "工单 [1].csv", *options, cwd=tmp_path)
    assert trained.returncode == 0, trained.stderr.decode()
    assert "准确率" in trained.stdout.decode()
    assert "<svg" in (tmp_path / "报告.html").read_text("utf-8")
    assert not typed("predict", "模型.fenlei", "新*.txt", "-o", "出.xlsx", cwd=tmp_path).returncode
    assert "物流配送" in list(load_workbook(tmp_path / "出.xlsx").active.values)[1]
    refused = typed("predict", "模型.fenlei", "新 工单.txt", "-o", "con.csv", cwd=tmp_path)
    assert refused.returncode == 2 and "不允许" in refused.stderr.decode()


def test_a_model_is_saved_as_onnx_and_runs_there(tmp_path):
    options = "-o", "模型.onnx", "--model", "linear", "--no-report"
    trained = typed("train", TICKETS, *options, cwd=tmp_path)
    assert trained.returncode == 0, trained.stderr.decode()
    answer = graphs.run(graphs.session_of(tmp_path / "模型.onnx"), "快递三天了还没有送到")
    assert answer["label"] == ["物流配送"]


def test_a_cascade_from_linux_gives_the_same_answers(tmp_path):
    model = ROOT / "tests/inference/golden/v3-cascade.fenlei"
    expected = [row for row in json.loads(model.with_suffix(".json").read_bytes()) if row["text"]]
    lines = (json.dumps({"text": row["text"]}) + "\n" for row in expected)
    (tmp_path / "in.jsonl").write_text("".join(lines))
    done = typed("predict", model, "in.jsonl", "-o", "out.jsonl", cwd=tmp_path)
    assert done.returncode == 0, done.stderr.decode()
    found = list(map(json.loads, (tmp_path / "out.jsonl").read_bytes().splitlines()))
    for key in ("predicted", "answered_by"):
        assert [row[key] for row in found] == [row[key] for row in expected]
    assert "encoder" in {row["answered_by"] for row in found}


def test_the_apps_whole_loop(double_click):
    address = double_click(UNPACKED / "启动 fenlei.exe")
    with browsing(address) as http:
        assert double_click(UNPACKED / "启动 fenlei.exe") == address
        client = Client(http)
        client.add({"内容": list(TRUTH)[:150]}, "一月 工单.csv")
        client.post("classes", lines=sorted({label for (label,) in TRUTH.values()}))
        client.work_through(0, TRUTH, 100)
        client.post("train")
        client.post("jobs/train/cancel")  # Before the new process has taken its end of the pipe.
        client.post("settings", vectors="auto")
        client.post("train")
        first = client.finished("train")["models"][0]
        assert b"<svg" in client.get(f"models/{first['id']}/report", "zh")
        month = client.add({"内容": list(TRUTH)[150:]}, "二月 工单.csv", is_month=True)
        reviewed = client.work_through(month, TRUTH)
        sheet = client.get(f"files/{month}/workbook", "zh").decode("utf-8-sig")
        second = client.train()
        client.post(f"models/{second['id']}/use")
        assert client.state()["model"] == second["id"] != first["id"]
        client.post("delete")  # The process that trained is still there, and must hold no file.
        assert not list(PROJECTS.glob(f"*{client.id}"))
    final = {row["内容"]: row["最终类别"] for row in csv.DictReader(io.StringIO(sheet))}
    assert reviewed and all([final[row["text"]]] == TRUTH[row["text"]] for row in reviewed)


def test_upgrading_and_uninstalling_keep_the_projects(double_click):
    def install():
        return subprocess.run([INSTALLER, "/S"]).returncode

    assert install() == 0
    assert {path.stem for path in MENU.iterdir()} == {"fenlei 文本分类", "使用指南"}
    launcher = INSTALLED / "启动 fenlei.exe"
    for shortcut in (DESKTOP_SHORTCUT, MENU / DESKTOP_SHORTCUT.name):  # Wine cannot open them.
        assert str(launcher).encode("gbk") in shortcut.read_bytes()
    assert is_registered()
    (outdated := INSTALLED / "fenlei-python" / "outdated.py").touch()
    (own := INSTALLED / "我的表格.csv").touch()
    with browsing(double_click(launcher)) as http:
        (client := Client(http)).post("classes", lines=["物流", "退货"])
        assert install() != 0 and outdated.exists()  # Not under a running app.
    eventually(lambda: install() == 0)
    assert not outdated.exists()
    with browsing(double_click(launcher)) as http:
        assert set(Client(http, client.id).classes()) == {"物流", "退货"}
    projects = set(PROJECTS.rglob("*"))
    subprocess.run([INSTALLED / "卸载 fenlei.exe", "/S"], check=True)
    eventually(lambda: not is_registered())  # It goes on in a copy of itself.
    assert list(INSTALLED.iterdir()) == [own]
    assert not MENU.exists() and not DESKTOP_SHORTCUT.exists()
    assert projects == set(PROJECTS.rglob("*")) != set()


def is_registered():
    with suppress(FileNotFoundError), winreg.OpenKey(winreg.HKEY_CURRENT_USER, UNINSTALL_KEY):
        return True
    return False
