import pytest

from stepgraph import Planner


@pytest.fixture(scope="session")
def built_in():
    return Planner.load()
