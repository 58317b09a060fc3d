"""Mermaid flow charts and Gantt charts."""

import re
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from stepgraph.errors import StepgraphError
from stepgraph.graph.plans import EMPTY, PlanData
from stepgraph.render.wording import inline, tags

if TYPE_CHECKING:
    from stepgraph.graph.schedule import Schedule

# Whatever could be Mermaid, HTML or Markdown becomes a character code. Mermaid finds "direction TB" even in quotes.
_SPECIAL = re.compile(r"""["#$%&*:;<=>@\[\\\]^_`{|}~]|^[-+]|(?<=\d)[.)](?= |$)|(?<=direction) |(?<=www)\.""")
_START = datetime(2001, 1, 1)


def to_mermaid(plan: PlanData) -> str:
    """An edge in doubt is dotted."""
    doubtful = {(doubt.before, doubt.after) for doubt in plan.doubts}
    lines = [f"accTitle: {_escape(inline(plan.goal)) or 'Plan'}"]
    lines += [f'{_node(step.index)}["{_escape(inline(step.label)) or " "}"]' for step in plan.steps]
    lines += [f"{_node(a)} {'-.->' if (a, b) in doubtful else '-->'} {_node(b)}" for a, b in plan.edges()]
    return _diagram("flowchart TD", lines if plan.steps else [*lines, f'empty["{EMPTY}"]'])


def to_gantt(plan: PlanData, schedule: "Schedule | None" = None) -> str:
    """The axis counts from 0:00. There is a section for each worker, or else for each stage."""
    from stepgraph.graph.schedule import schedule as make_schedule

    schedule, tag = schedule or make_schedule(plan), tags(plan)
    if schedule.minutes > 1000 * 365 * 1440:
        raise StepgraphError("The plan takes too long for a Gantt chart: check the steps' minutes.")
    stage = {index: number for number, indices in enumerate(schedule.stages, 1) for index in indices}
    sections: dict[tuple[int, str], list[str]] = {}
    for slot in schedule.steps:
        if schedule.workers is None:
            section = stage[slot.index], f"Stage {stage[slot.index]}"
        else:
            section = (slot.worker, f"Worker {slot.worker}") if slot.worker else (schedule.workers + 1, "Waiting")
        # The tag comes first, so that no text can pass for a keyword such as "section" or "click".
        name = _escape(f"({tag[slot.index]}) {inline(slot.text, 80)}") + " (guess)" * (slot.basis == "guess")
        start = _START + timedelta(seconds=round(slot.start * 60))
        seconds = round(slot.end * 60) - round(slot.start * 60)
        marks = "crit, " * slot.critical + "milestone, " * (not seconds)
        sections.setdefault(section, []).append(f"{name} :{marks}{_node(slot.index)}, {start}, {seconds}s")
    axis = "%H:%M" if schedule.minutes < 1440 else "day %-j %H:%M"
    lines = [
        f"title {_escape(inline(plan.goal if plan.steps else EMPTY)) or 'Plan'}",
        "dateFormat YYYY-MM-DD HH:mm:ss",
        f"axisFormat {'%M:%S' if schedule.minutes < 10 else axis}",
        "todayMarker off",
    ]
    for (_, title), tasks in sorted(sections.items()):
        lines += [f"section {title}", *tasks]
    return _diagram("gantt", lines)


def _diagram(kind: str, lines: list[str]) -> str:
    return "\n    ".join([kind, *lines]) + "\n"


def _node(index: int) -> str:
    return f"s{index}".replace("-", "_")


def _escape(text: str) -> str:
    return _SPECIAL.sub(lambda match: f"#{ord(match[0])};", text)
