import pytest
from app_client import Client
from servers import running


@pytest.fixture(scope="session")
def app(tmp_path_factory):
    folder = tmp_path_factory.mktemp("app")
    with running(["app", folder / "projects"], folder) as started:
        started.projects = folder / "projects"
        yield started


@pytest.fixture
def client(app):
    yield (made := Client(app.http))
    made.send("delete")
