"""Pipes, signals, and commands that are pasted into a shell."""

import os
import signal
import subprocess
import sys
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fenlei.messages.shell import command_line

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and sh")
FENLEI = [sys.executable, "-m", "fenlei"]
LINE = "快递三天了还没有送到\n".encode()


def test_a_short_write_is_an_error(tickets_model, tmp_path):
    limit = "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (9000, 9000))"
    program = f"{limit}; import fenlei.cli; fenlei.cli.main()"
    with (tmp_path / "out.csv").open("wb") as output:
        done = subprocess.run(
            [sys.executable, "-B", "-c", program, "predict", tickets_model, "-"],
            input=LINE * 2000,
            stdout=output,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONUNBUFFERED": "1"},
        )
    assert done.returncode == 2
    assert done.stderr.decode().endswith("Cannot write standard output: File too large.\n")


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="needs a full device")
def test_a_failed_print_is_an_error(tickets_model):
    command = command_line([*FENLEI, "inspect", str(tickets_model), "--json"]) + " > /dev/full"
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert done.returncode == 2 and done.stderr.endswith("No space left on device.\n")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_waiting_predict_stops_and_leaves_no_texts(tickets_model, tmp_path, stop):
    command = [*FENLEI, "predict", tickets_model, "-", "-o", tmp_path / "out.parquet"]
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write(LINE * 140_000)  # More than a block, so that some are written.
        process.stdin.flush()
        while len(list(tmp_path.glob("*/*.parquet"))) < 3 and process.poll() is None:
            time.sleep(0.05)
        time.sleep(0.5)
        process.send_signal(stop)
        assert process.wait(60) == 128 + stop
    assert list(tmp_path.iterdir()) == []


@settings(max_examples=40)
@given(st.lists(st.text("a类 &|<>()^;,#*?~{}[]@'\"$`!%\\\n", max_size=5), min_size=1, max_size=4))
def test_sh_gets_the_words_back(words):
    line = command_line(["printf", r"%s\0", *words])
    assert subprocess.check_output(line, shell=True).decode().split("\0")[:-1] == words


@pytest.mark.parametrize("platform", ["linux", "win32"])
def test_one_quoting_serves_every_shell(monkeypatch, platform):
    monkeypatch.setattr("sys.platform", platform)
    words = ["--sheet", "R&D", "a|b", "一 月", "a,b", r"(?P<label>\S+)$", "5%", "数据/a.xlsx"]
    assert (
        command_line(words)
        == r'--sheet "R&D" "a|b" "一 月" "a,b" "(?P<label>\S+)$" "5%" 数据/a.xlsx'
    )


def test_what_the_windows_shells_quote_differently(monkeypatch):
    monkeypatch.setattr("sys.platform", "win32")
    monkeypatch.delenv("PROMPT", raising=False)
    assert command_line(["it's $5"]) == "'it''s $5'"
    monkeypatch.setenv("PROMPT", "$P$G")
    assert command_line(['5" & $x', "%a%", "a b\\"]) == r'"5"" & $x" ""^%"a"^%"" "a b\\"'
