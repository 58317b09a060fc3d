"""A tiny exported SGAN with random weights, whose encoder exists nowhere else. The file never changes."""

import numpy as np

from stepgraph import Planner, Step
from stepgraph.runtime.scoring import Problem

FROM_PYTORCH = [[0, 0.405139, 0.436606], [0.309514, 0, 0.299923], [0.341010, 0.312463, 0]]


def test_an_exported_sgan_opens(unpacked):
    folder = unpacked("model-1-sgan-exported.zip")
    steps = [Step(text=text) for text in ("paint the kite", "buy the sock", "wash the kite")]
    [found] = Planner.load(folder).scorer.dependencies([Problem("make the kite", steps)])
    np.testing.assert_allclose(found.before, FROM_PYTORCH, atol=1e-5)
