import pytest
from stand_in_llm import standing_in

from fenlei.labelling import llm_client


@pytest.fixture
def llm(monkeypatch):
    monkeypatch.setattr(llm_client, "FIRST_WAIT", 0.001)
    monkeypatch.delenv(llm_client.KEY_VARIABLE, raising=False)
    with standing_in() as stand_in:
        yield stand_in
