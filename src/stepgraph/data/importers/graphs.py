"""The sets whose graphs crowd workers drew: proScript and MSComplexTasks."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from stepgraph.data.importers.common import Raw, json_records, split_of
from stepgraph.data.records import Procedure, Step, find_cycle
from stepgraph.errors import StepgraphError


def proscript(path: Path) -> Iterator[Raw]:
    """Sakaguchi et al. (2021). The start and the goal, a script's last two events, are not steps."""
    for number, (place, record) in enumerate(json_records(path)):
        yield Raw(place, split_of(path.name), partial(_script, record, f"proscript-{path.stem}-{number}"))


def _script(record: Any, name: str) -> Procedure:
    *keys, start, goal = sorted(record["events"], key=int)
    edges = [[end.strip() for end in edge.split("->")] for edge in record["gold_edges_for_prediction"]]
    if any(after == start or before == goal for before, after in edges):
        raise StepgraphError("its last two events are not its start and its goal")
    row = {key: number for number, key in enumerate(keys)}
    minutes = record.get("events_minutes") or {}
    return Procedure(
        id=name,
        goal=record["scenario"],
        steps=[Step(text=record["events"][key], minutes=minutes.get(key)) for key in keys],
        edges=sorted({(row[before], row[after]) for before, after in edges if before != start and after != goal}),
        context=None if record.get("context") in ("NONE", "") else record.get("context"),
    )


def complextasks(path: Path) -> Iterator[Raw]:
    """Zhang et al. (2021). A parent comes before its child."""
    for place, record in json_records(path):
        yield Raw(place, split_of(path.name), partial(_task, record))


def _task(record: Any) -> Procedure:
    row = {subtask["id"]: number for number, subtask in enumerate(record["subtasks"])}
    pairs = [(row[edge["parent"]], row[edge["child"]]) for edge in record.get("subtask_dependencies") or ()]
    return Procedure(
        id=f"complextasks-{record['id']}",
        goal=record["task"],
        steps=[Step(text=subtask["name"]) for subtask in record["subtasks"]],
        edges=_direct(pairs) if pairs or record.get("subtask_order_matters") == "No" else None,
    )


def _direct(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Without the pairs that others imply. A cycle is left for `Procedure` to name."""
    import networkx as nx

    return pairs if find_cycle(pairs) else sorted(nx.transitive_reduction(nx.DiGraph(pairs)).edges)
