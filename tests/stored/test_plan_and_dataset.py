"""Every later version must open these files. Add a new one for a new format, and never change an old one."""

from pathlib import Path

from stepgraph import Plan
from stepgraph.data.datasets import read_procedures
from stepgraph.formats import read_guides

HERE = Path(__file__).parent


def test_plan_1():
    plan = Plan.load(HERE / "plan-1.json")
    first = plan.steps[0]
    assert (plan.goal, plan.edges(), plan.left_out[0].copy_of) == ("Make tea", [(0, 3), (1, 3)], 0)
    assert (first.id, first.minutes, first.fields, first.attention.words[1]) == (
        "a",
        4,
        {"owner": "kitchen"},
        (5, 10, 0.75),
    )
    assert (plan.steps[1].image, plan.doubts[0].settled, plan.notes) == ("pot.png", "waits", ["A note."])


def test_dataset_1():
    tea, toast = read_procedures(HERE / "dataset-1.jsonl")
    assert (tea.edges, tea.ordered, tea.group, tea.distractors[0].text) == ([(0, 2), (1, 2)], True, "tea", "Dig a hole")
    assert (tea.steps[1].image, tea.steps[1].links) == (HERE / "images/2.jpg", [(0, 0)])
    assert (toast.edges, toast.ordered) == (None, False)
    assert [guide.goal for guide in read_guides(HERE / "dataset-1.jsonl")] == ["Make tea", "Make toast"]
