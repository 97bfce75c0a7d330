"""What differs on Windows, as far as it can be tried on any system."""

import errno
import io
import shutil
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
import samples

from fenlei import FenleiError
from fenlei.app.workspace import Workspace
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


@pytest.fixture
def scanner(windows, monkeypatch):
    """As a virus scanner does, it refuses the first rename of each file or folder."""
    seen = set()

    def briefly_locked(rename):
        def call(source, target):
            if source not in seen:
                seen.add(source)
                raise PermissionError
            return rename(source, target)

        return call

    for name in ("rename", "replace"):
        monkeypatch.setattr(Path, name, briefly_locked(getattr(Path, name)))


def test_a_brief_lock_does_not_lose_the_file(scanner, tmp_path):
    with files.replacing(tmp_path / "a.txt") as temporary:
        temporary.write_text("kept")
    assert (tmp_path / "a.txt").read_text() == "kept"


def test_a_brief_lock_neither_loses_the_apps_model_nor_keeps_its_project(scanner, tmp_path):
    with closing(Workspace(tmp_path / "projects")) as workspace:
        project = workspace.project(id := workspace.create("项目"))
        (made := tmp_path / "made").mkdir()
        (made / "model.fenlei").write_text("kept")
        assert project.model_file(project.add_model(made, {}, {}, [])).read_text() == "kept"
        workspace.delete(id)
    assert not list((tmp_path / "projects").iterdir())


@contextmanager
def held_alone(path, monkeypatch):
    """On Windows by a real lock, which lets no other handle read or write the file."""
    if sys.platform == "win32":
        import _winapi

        handle = _winapi.CreateFile(
            str(path), _winapi.GENERIC_READ, 0, 0, _winapi.OPEN_EXISTING, 0, 0
        )
        yield
        _winapi.CloseHandle(handle)
        return
    open_file = Path.open

    def refusing(own, *arguments, **options):
        if own.resolve() == path.resolve():
            raise PermissionError(errno.EACCES, "Permission denied", str(own))
        return open_file(own, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", refusing)
        yield


@pytest.mark.parametrize(("source", "output"), [("in/a.csv", "out/a.csv"), ("in", "out")])
def test_an_output_that_is_open_in_excel_is_called_so(
    cli, tickets_model, monkeypatch, source, output
):
    for folder in ("in", "out"):
        Path(folder).mkdir()
        shutil.copy(samples.TICKETS, f"{folder}/a.csv")
    with held_alone(Path("out/a.csv"), monkeypatch):
        ran = cli("predict", tickets_model, source, "-o", output, "--force")
    assert ran.code and "a.csv is open in Excel" in " ".join((ran.out + ran.err).split())


@pytest.mark.parametrize("cause", ["The device is not ready.", "设备未就绪。"])
def test_a_systems_message_gets_one_full_stop(cause, tmp_path):
    with pytest.raises(FenleiError) as raised, files.replacing(tmp_path / "a.txt"):
        raise OSError(21_000, cause)
    assert f"{cause[:-1]}." in str(raised.value) and f"{cause}." not in str(raised.value)


def test_a_closed_pipe_is_no_error(windows):
    with pytest.raises(BrokenPipeError), files.streaming(io.BytesIO()):
        raise OSError(errno.EINVAL, "Invalid argument")
