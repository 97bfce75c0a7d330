import json
from dataclasses import dataclass

import pytest
from hypothesis import settings
from samples import TICKETS

import fenlei

# No deadline, because a first call compiles its kernels.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """Run `fenlei` in this process, in an empty folder."""
    from fenlei.cli.app import run

    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        capfd.readouterr()
        with pytest.raises(SystemExit) as stopped:
            run(list(map(str, arguments)))
        return Ran(stopped.value.code or 0, *capfd.readouterr())

    return call


@pytest.fixture(scope="session")
def tickets_model(tmp_path_factory):
    """The path of a `linear` model of the example tickets."""
    path = tmp_path_factory.mktemp("model") / "tickets.fenlei"
    fenlei.train(TICKETS, "linear").classifier.save(path)
    return path


@pytest.fixture(autouse=True)
def _usual_threads():
    yield
    fenlei.set_threads(None)
