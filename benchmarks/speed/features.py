"""Each feature as a Python call, a command and an HTTP request, on the files of one case.

    python features.py FEATURE CASE [CASE ...]

runs the Python call on each case folder, and prints the seconds that each took, as JSON.
"""

import json
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import stepgraph

planner = cache(lambda: stepgraph.Planner.load())


def goal(case: Path) -> str:
    return (case / "goal").read_text(encoding="utf-8")


def steps(case: Path) -> list[str]:
    return (case / "steps.txt").read_text(encoding="utf-8").splitlines()


def plan(case: Path) -> Any:
    return json.loads((case / "plan.json").read_bytes())


def teach(case: Path, **tuning: int) -> None:
    from stepgraph.data.datasets import read_procedures
    from stepgraph.training import teaching

    teaching.teach(read_procedures(case / "graphs.jsonl"), case / "taught", tuning=tuning)


def save_corrections(client: Any, case: Path) -> None:
    """Make the case's graphs the server's only checked plans. They keep their groups, so the same are held back."""
    from stepgraph.data.datasets import read_procedures

    for old in client.get("saved").json():
        client.delete(f"saved/{old['id']}", params={"revision": old["revision"]}).raise_for_status()
    for one in read_procedures(case / "graphs.jsonl"):
        sheet = {"goal": one.goal, "steps": [{"text": step.text, "spans": step.spans} for step in one.steps]}
        content = {
            "sheet": sheet | {"edges": one.edges, "labelled_by": {"name": "benchmark", "kind": "program"}},
            "guess": {"goal": one.goal, "ordered": one.ordered, "steps": []},
            "guessed_by": "none",
            "origin": {"dataset": "graphs", "record": {"id": one.id, "group": one.group}},
        }
        client.post("saved", json=content).raise_for_status()


def still_teaching(client: Any) -> bool:
    latest = client.get("teaching").json()["rounds"][0]
    if latest["state"] in ("failed", "stopped"):
        sys.exit(f"Teaching {latest['state']}: {latest['error']}")
    return latest["state"] == "running"


def evaluate(case: Path) -> None:
    from stepgraph.data.datasets import read_procedures
    from stepgraph.data.pools import evaluation_pools
    from stepgraph.evaluation.report import answer_jobs, jobs_of, plan_tables

    procedures = read_procedures(case / "graphs.jsonl")
    plan_tables({"builtin": answer_jobs(planner(), jobs_of(procedures, evaluation_pools(procedures)))}, None)


@cache
def library(folder: Path) -> Any:
    return stepgraph.Library.open(folder)


@dataclass(frozen=True)
class Feature:
    sizes: tuple[int, ...]
    """Steps in a case."""
    python: Callable[[Path], object]
    command: Callable[[Path], list[object]] | None
    request: Callable[[Path], tuple[str, dict[str, Any]]] | None = None
    """A route, and httpx's arguments."""
    repeats: int = 7
    prepare: Callable[[Any, Path], None] = lambda client, case: None
    """What the server needs before the request. It is not timed."""
    unfinished: Callable[[Any], bool] = lambda client: False
    """Whether work that the request started is still going on."""


FEATURES = {
    "plan": Feature(
        (50, 1000, 10_000),
        lambda case: planner().plan(goal(case), steps(case)),
        lambda case: ["plan", goal(case), case / "steps.txt"],
        lambda case: ("plan", {"json": {"goal": goal(case), "steps": steps(case)}}),
    ),
    "arrange": Feature(
        (8, 100),
        lambda case: planner().arrange(goal(case), steps(case), ordered=True),
        lambda case: ["arrange", case / "steps.txt", "--goal", goal(case), "--ordered"],
        lambda case: ("arrange", {"json": {"goal": goal(case), "steps": steps(case), "ordered": True}}),
    ),
    "read Markdown": Feature(
        (8, 5000),
        lambda case: stepgraph.read_steps(case / "guide.md"),
        None,
        lambda case: ("read", {"files": {"files": ("guide.md", (case / "guide.md").read_bytes())}}),
    ),
    "write HTML": Feature(
        (8, 100),
        lambda case: stepgraph.Plan.load(case / "plan.json").render("html"),
        None,
        lambda case: ("render?format=html", {"json": plan(case)}),
    ),
    "schedule": Feature(
        (8, 100),
        lambda case: stepgraph.Plan.load(case / "plan.json").schedule(workers=3),
        lambda case: ["schedule", case / "plan.json", "--workers", 3],
        lambda case: ("schedule", {"json": {"plan": plan(case), "workers": 3}}),
    ),
    "index": Feature(
        (50, 2000),
        lambda case: stepgraph.Library.create(case / "from-python").add([case / "guides.jsonl"], planner()),
        lambda case: ["index", case / "guides.jsonl", "-o", case / "from-command"],
        repeats=1,
    ),
    "library plan": Feature(
        (50, 2000),
        lambda case: planner().plan(goal(case), library(case.parent / "library")),
        lambda case: ["plan", goal(case), case.parent / "library"],
        lambda case: ("plan", {"json": {"goal": goal(case), "library": case.parent.name}}),
    ),
    "train, 2 epochs": Feature(
        (60, 400),
        lambda case: teach(case, epochs=2),
        lambda case: ["train", case / "graphs.jsonl", "--from", "builtin", "--epochs", 2, "-o", case / "trained"],
        repeats=1,
    ),
    "teach": Feature(  # For as many epochs as teaching chooses, which is all that HTTP offers.
        (60, 400),
        teach,
        lambda case: ["train", case / "graphs.jsonl", "--from", "builtin", "-o", case / "trained"],
        lambda case: ("teaching", {}),
        repeats=1,
        prepare=save_corrections,
        unfinished=still_teaching,
    ),
    "evaluate": Feature(
        (60, 400), evaluate, lambda case: ["evaluate", case / "graphs.jsonl", "--encoder", "none"], repeats=1
    ),
}

if __name__ == "__main__":
    seconds = []
    for folder in sys.argv[2:]:
        started = time.perf_counter()
        FEATURES[sys.argv[1]].python(Path(folder))
        seconds.append(time.perf_counter() - started)
    print(json.dumps(seconds))
