import os

import pytest
from doubles import WordScorer
from hypothesis import settings

from stepgraph import Planner

os.environ.setdefault("OMP_NUM_THREADS", "1")  # The models are tiny, and tests run side by side.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    os.environ["STEPGRAPH_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def word_planner():
    return Planner(WordScorer())
