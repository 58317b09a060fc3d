"""Reference values from the authors' own programs: see "origin" in golden.json.

Nodes are ordered start, candidates, end, and `deps[j]` lists the prerequisites of step j.
"""

import json
from pathlib import Path

import numpy as np

from stepgraph.data.pools import Pool
from stepgraph.data.records import Procedure

GOLDEN = json.loads(Path(__file__).with_suffix(".json").read_text(encoding="utf-8"))
MODALITIES = {"image": "image", "caption": "text"}
"""Our name for each of the file's."""


def assert_golden(actual, expected):
    np.testing.assert_allclose(np.asarray(actual, dtype=float), expected, rtol=2e-5, atol=2e-5)


def golden_pool(deps):
    """A pool with one procedure for each list of prerequisites. Its steps have both modalities, in name only."""
    return Pool(
        [
            Procedure(
                id=str(number),
                goal=f"goal {number}",
                steps=[{"text": f"step {number}.{j}", "image": f"{number}-{j}.png"} for j in range(len(lists))],
                edges=[(i, j) for j, prerequisites in enumerate(lists) for i in prerequisites],
            )
            for number, lists in enumerate(deps)
        ]
    )
