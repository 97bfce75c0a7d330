from contextlib import ExitStack

import pytest
from servers import running


@pytest.fixture(scope="module")
def start_server(tmp_path_factory):
    """Start `fenlei serve` as a user would, on a free port of loopback."""
    with ExitStack() as stack:
        yield lambda model, key="": stack.enter_context(
            running(["serve", model], tmp_path_factory.mktemp("server"), key)
        )


@pytest.fixture(scope="session")
def server(tickets_model, tmp_path_factory):
    with running(["serve", tickets_model], tmp_path_factory.mktemp("server")) as started:
        yield started
