import pytest

from stepgraph import Planner


@pytest.fixture(scope="session")
def built_in():
    return Planner.load()


@pytest.fixture
def in_float32(monkeypatch):
    monkeypatch.setenv("STEPGRAPH_FLOAT32", "1")
    return Planner.load()
