"""A schedule as a file: text, JSON, a Gantt chart, or a spreadsheet with a row for each step."""

import os
from pathlib import Path
from typing import Any, Self

from stepgraph.errors import StepgraphError
from stepgraph.files import write_file
from stepgraph.graph.plans import PlanData
from stepgraph.graph.schedule import Schedule
from stepgraph.render import file_content, wording
from stepgraph.render.data import csv_table, json_line, xlsx_table

_SUFFIXES = {".txt": "text", ".json": "json", ".jsonl": "json", ".mmd": "gantt", ".mermaid": "gantt"}
_SUFFIXES |= {".csv": "csv", ".xlsx": "xlsx"}


class PlanSchedule(Schedule):
    """A schedule that knows its plan, and so can be saved with the steps' tags."""

    _plan: PlanData

    @classmethod
    def of(cls, plan: PlanData, schedule: Schedule) -> Self:
        made = cls(**dict(schedule))
        made._plan = plan
        return made

    def save(self, path: str | os.PathLike[str], format: str | None = None, *, overwrite: bool = False) -> None:
        """The suffix chooses the format: .csv, .xlsx, .json, .txt, or .mmd for a Gantt chart."""
        path = Path(path)
        format = format or schedule_format(path)
        if path.is_file() and not overwrite:
            raise StepgraphError(f"{path} already exists: choose another name, or pass overwrite=True.")
        write_file(path, file_content(render_schedule(self._plan, self, format), format), overwrite=overwrite)


def schedule_format(path: Path) -> str:
    if path.suffix.lower() not in _SUFFIXES:
        raise StepgraphError(
            f"A schedule cannot be written as {path}: name a format, or end the name in .csv, .xlsx, .json, .txt "
            "or .mmd."
        )
    return _SUFFIXES[path.suffix.lower()]


def render_schedule(plan: PlanData, schedule: Schedule, format: str, width: int = 100) -> str | bytes:
    """Bytes for a workbook, and otherwise text."""
    from stepgraph.render.mermaid import to_gantt
    from stepgraph.render.text import schedule_text

    match format:
        case "text":
            return schedule_text(plan, schedule, width)
        case "json":
            return json_line(schedule.model_dump(mode="json")) + "\n"
        case "gantt" | "mermaid":
            return to_gantt(plan, schedule)
        case "csv":
            return csv_table(_rows(plan, schedule))
        case "xlsx":
            return xlsx_table(_rows(plan, schedule), "Schedule")
    raise StepgraphError(f"A schedule cannot be written as {format!r}: choose text, json, gantt, csv or xlsx.")


def _rows(plan: PlanData, schedule: Schedule) -> list[list[Any]]:
    """The header, then the steps in the order in which they start."""
    tag, guide, slots = wording.tags(plan), wording.guides(plan), schedule.steps
    before = {step.index: ";".join(tag[index] for index in step.depends_on) for step in plan.steps}
    columns: dict[str, list[Any]] = {
        "id": [tag[slot.index] for slot in slots],
        "text": [slot.text for slot in slots],
        "worker": [slot.worker for slot in slots],
        "start (min)": [slot.start for slot in slots],
        "end (min)": [slot.end for slot in slots],
        "slack (min)": [slot.slack for slot in slots],
        "minutes": [slot.minutes for slot in slots],
        "waiting (min)": [slot.waiting for slot in slots],
        "basis": [slot.basis for slot in slots],
        "critical": ["yes" if slot.critical else "no" for slot in slots],
        "predecessors": [before[slot.index] for slot in slots],
    }
    if guide:
        columns["guide"] = [guide.get(slot.index) for slot in slots]
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]
