import json
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from stepgraph import Library, Planner
from stepgraph.cli import app

GUIDES = {
    "Make a pot of tea": ["Boil water", "Put tea leaves in the pot", "Pour the water over the leaves"],
    "Fix a flat bicycle tyre": ["Take off the wheel", "Patch the inner tube", "Pump up the tyre"],
}


@pytest.fixture
def sources(tmp_path):
    paths = [tmp_path / f"part-{number}.jsonl" for number in range(len(GUIDES))]
    for path, (goal, steps) in zip(paths, GUIDES.items(), strict=True):
        path.write_text(json.dumps({"id": path.stem, "goal": goal, "steps": steps, "ordered": True}) + "\n")
    return paths


def test_index_adds_lists_and_removes(sources, tmp_path, word_planner, monkeypatch):
    monkeypatch.setattr(Planner, "load", lambda *_, **__: word_planner)

    def index(*arguments):
        return CliRunner().invoke(app, ["index", *map(str, arguments), "-o", str(tmp_path / "library")])

    assert "does not exist" in str(index("--list").exception)
    assert index(*sources, tmp_path / "missing.md").exit_code == 2
    assert index("--list").stdout.split() == list(map(str, sources))
    assert index("--remove", sources[0], "--list").stdout.split() == [str(sources[1])]


@pytest.mark.real_model
def test_the_dask_example_gives_the_plans_of_a_whole_index(sources, tmp_path):
    goals = ["Brew some tea", "Repair a punctured bike tyre", "File a tax return"]
    (tmp_path / "goals.txt").write_text("\n".join(goals) + "\n\n")
    example = Path(__file__).parents[2] / "examples/dask_library.py"
    subprocess.run([sys.executable, example, tmp_path / "work", tmp_path / "goals.txt", *sources], check=True)
    plans = [json.loads(line) for line in (tmp_path / "work/plans/0.jsonl").read_text().splitlines()]
    planner, whole = Planner.load(), Library.create(tmp_path / "whole")
    whole.add(sources, planner)
    assert plans == [planner.plan(goal, whole).to_dict() for goal in goals]
    assert [[step["text"] for step in plan["steps"]] for plan in plans] == [*GUIDES.values(), []]
