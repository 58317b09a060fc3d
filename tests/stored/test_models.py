"""Models as earlier versions wrote them. These files never change."""

from pathlib import Path

import pytest

from stepgraph import Planner

HERE = Path(__file__).parent


@pytest.mark.parametrize("device", [None, "cpu"])
def test_a_model_of_the_built_in_kind_opens(unpacked, device):
    folder = unpacked("model-1-joint.zip")
    steps = ["paint the kite", "cut the kite", "wash the kite", "buy the kite"]
    plan = Planner.load(folder, device=device).arrange("make the kite", steps)
    assert plan.edges() == [(3, 2), (2, 1), (1, 0)]
    assert [step.confidence[0] for step in plan.steps[1:]] == pytest.approx([0.625, 0.852, 0.938], abs=0.005)


@pytest.mark.parametrize("device", [None, "cpu"])
def test_one_with_a_topic_table_opens(unpacked, device):
    folder = unpacked("model-1-joint-topics.zip")
    pool = ["paint the kite", "cut the kite", "wash the boat", "buy the lamp"]
    plan = Planner.load(folder, device=device).plan("make the kite", pool)
    relevance = {step.index: step.relevance for step in [*plan.steps, *plan.left_out]}
    assert relevance == pytest.approx({0: 0.2175, 1: 0.2177, 2: 0.1953, 3: 0.2003}, abs=0.001)


@pytest.mark.real_model
def test_an_sgan_model_opens():
    pool = ["Pump up the bicycle tyre", "Steep the tea leaves", "File the tax return"]
    plan = Planner.load(HERE / "model-1-sgan").plan("Make a pot of tea", pool)
    assert [step.index for step in plan.steps] == [1]
