"""What differs on Windows, as far as it can be tried on any system."""

import errno
import io
import shutil
from pathlib import Path

import pytest
import samples

from fenlei import FenleiError
from fenlei.runtime import files


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(files, "_IS_WINDOWS", True)


def test_only_inputs_that_do_not_exist_are_wildcards(cli):
    for name in ("表[1].csv", "表1.csv", "表2.csv"):
        shutil.copy(samples.TICKETS, name)
    Path("~$表1.csv").write_text("a lock")
    Path("出1.csv").write_text("unrelated")
    assert cli("convert", "表[1].csv", "-o", "出[1].csv", "--force", "--json").json["rows"] == 200
    assert Path("出1.csv").read_text() == "unrelated"
    assert cli("inspect", "*表?.csv", "--json").json["rows"] == 400


@pytest.mark.parametrize("name", ["con.csv", "NUL", "com1.tar.gz", "09:30.csv"])
def test_a_name_that_windows_reserves_is_refused(windows, name, tmp_path):
    with pytest.raises(FenleiError, match="Windows does not allow"):
        files.check_output(tmp_path / name, [], force=True)
    assert files.check_output(tmp_path / "contents.csv", [], force=True)


def test_a_brief_lock_does_not_lose_the_file(windows, monkeypatch, tmp_path):
    replace, refusals = Path.replace, [PermissionError(), PermissionError()]

    def locked(source, target):
        if refusals:
            raise refusals.pop()
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", locked)
    with files.replacing(tmp_path / "a.txt") as temporary:
        temporary.write_text("kept")
    assert (tmp_path / "a.txt").read_text() == "kept"


def test_a_closed_pipe_is_no_error(windows):
    with pytest.raises(BrokenPipeError), files.streaming(io.BytesIO()):
        raise OSError(errno.EINVAL, "Invalid argument")
