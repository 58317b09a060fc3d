import os
import time

import numpy as np
import pytest

from stepgraph.errors import StepgraphError
from stepgraph.models.encoders.cache import FeatureCache


def fill(identity, numbers):
    """100 kB for each number. Returns those that had to be computed."""
    asked, keys = [], list(map(str, numbers))

    def compute(missing):
        asked.extend(map(int, missing))
        return [{"vector": np.full(25_000, int(key), dtype=np.float32)} for key in missing]

    assert [row["vector"][0] for row in FeatureCache(identity).get(keys, compute)] == list(numbers)
    return asked


@pytest.fixture(autouse=True)
def one_megabyte(monkeypatch):
    monkeypatch.setenv("STEPGRAPH_CACHE_GB", "0.001")


def test_a_full_cache_stops_growing_and_keeps_its_newest_features():
    for number in range(40):
        fill("encoder", [number])
    assert FeatureCache("encoder").path.stat().st_size < 1_200_000
    assert fill("encoder", [0, 36, 39]) == [0]
    assert fill("encoder", range(100, 130)) == list(range(100, 130))


def test_only_idle_encoders_files_make_room_the_longest_unused_first():
    paths = {name: FeatureCache(name).path for name in ("oldest", "old", "read lately")}
    for name in paths:
        fill(name, [1, 2])
    for name, hours in (("oldest", 4), ("old", 3), ("read lately", 5)):
        os.utime(paths[name], (time.time() - 3600 * hours,) * 2)
    assert fill("read lately", [1]) == []
    fill("new", [1, 2])
    assert [name for name, path in paths.items() if path.exists()] == ["old", "read lately"]
    fill("new", range(20))
    assert [name for name, path in paths.items() if path.exists()] == ["read lately"]


@pytest.mark.parametrize("size", ["10 GB", "-1", "nan"])
def test_a_size_that_is_no_number_is_refused(monkeypatch, size):
    monkeypatch.setenv("STEPGRAPH_CACHE_GB", size)
    with pytest.raises(StepgraphError, match="number of gigabytes"):
        FeatureCache("encoder")
