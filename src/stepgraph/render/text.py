"""Plans and schedules for a terminal."""

import textwrap
from collections.abc import Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING

from stepgraph.graph.plans import EMPTY, PlanData
from stepgraph.render import wording
from stepgraph.render.wording import clock, count, inline, listed

if TYPE_CHECKING:
    from stepgraph.graph.schedule import Schedule, Slot


WIDTH = 100
MOST_DOUBTS = 3


def to_text(plan: PlanData, width: int = WIDTH) -> str:
    tag, steps = wording.tags(plan), {step.index: step for step in plan.steps}
    rows, guide = [], _guides(plan)
    for number, stage in enumerate(plan.stages(), 1):
        for index in stage:
            step = steps[index]
            words = ", ".join((step.text or "")[start:end] for start, end in wording.key_spans(step, 2))
            first = str(number) if index == stage[0] else ""
            rows.append([first, guide[index], f"[{tag[index]}]", step.label, listed(step.depends_on, tag), words])
    side_by_side = " Steps in one stage can run side by side." if any(not row[0] for row in rows) else ""
    doubts = [wording.question(d, f"[{tag[d.before]}]", f"[{tag[d.after]}]") for d in plan.doubts[:MOST_DOUBTS]]
    if len(plan.doubts) > MOST_DOUBTS:
        doubts.append(f"… and {len(plan.doubts) - MOST_DOUBTS} more, in the JSON and HTML formats.")
    missed = [f"[{tag[s.index]}] {inline(s.label, width - 24)} ({s.relevance:.0%})" for s in wording.near_misses(plan)]
    return _join(
        [inline(plan.goal), *textwrap.wrap(wording.summary(plan) + side_by_side, width)],
        _table(["Stage", "Guide", "", "Step", "Waits for", "Relied on"], rows, 3, width),
        _section("Unsure", doubts, width),
        _section("Closest steps left out", missed, width),
        _section("Notes", wording.notes(plan), width),
    )


def schedule_text(plan: PlanData, schedule: "Schedule", width: int = WIDTH) -> str:
    tag, guide = wording.tags(plan), _guides(plan)
    if not schedule.steps:
        return _join([inline(plan.goal), "Every step is done." if plan.steps else EMPTY])
    hands = count(schedule.workers, "worker") if schedule.workers else "as many workers as it can use"
    total = f"{'About ' if schedule.guessed else ''}{clock(schedule.minutes)}{' to go' if schedule.done else ''}"
    rows = [
        [
            _time(slot.start),
            "~" * (slot.basis == "guess") + clock(slot.minutes),
            _who(slot),
            "critical" if slot.critical else clock(slot.slack),
            guide[slot.index],
            f"[{tag[slot.index]}]",
            slot.text,
        ]
        for slot in schedule.steps
    ]
    facts = [
        f"Ready now: {listed(schedule.ready, tag)}",
        f"Critical path ({clock(schedule.critical_minutes)}): {' > '.join(tag[i] for i in schedule.critical_path)}",
        *(
            ["~ marks a guess. To replace it, write a time in the step, or give it minutes."]
            if schedule.guessed
            else []
        ),
    ]
    return _join(
        [inline(plan.goal), f"{total} with {hands}; {clock(schedule.serial_minutes)} one step after another."],
        _table(["Start", "Takes", "Worker" if schedule.workers else "", "Slack", "Guide", "", "Step"], rows, 6, width),
        [line for fact in facts for line in textwrap.wrap(fact, width, subsequent_indent="  ")],
    )


def _guides(plan: PlanData) -> dict[int, str]:
    names = wording.guides(plan)
    return {step.index: inline(names.get(step.index, ""), 18) for step in plan.steps}


def _time(minutes: float) -> str:
    whole, seconds = divmod(round(minutes * 60), 60)
    return f"{whole // 60}:{whole % 60:02}" + (f":{seconds:02}" if seconds else "")


def _who(slot: "Slot") -> str:
    if slot.waiting and slot.waiting == slot.minutes:
        return "waiting"
    return ", then ".join(filter(None, (str(slot.worker or "work" * bool(slot.waiting)), "wait" * bool(slot.waiting))))


def _join(*parts: Sequence[str]) -> str:
    return "\n\n".join("\n".join(lines) for lines in parts if lines) + "\n"


def _section(title: str, items: Sequence[str], width: int) -> list[str]:
    lines = [
        line for item in items for line in textwrap.wrap(item, width, initial_indent="  ", subsequent_indent="    ")
    ]
    return [title, *lines] if lines else []


def _table(titles: list[str], rows: list[list[str]], main: int, width: int) -> list[str]:
    """Empty columns are left out, and the column `main` wraps into the room that the others leave."""
    if not rows:
        return []
    used = [column for column in range(len(titles)) if any(row[column] for row in rows) or column == main]
    table = [[inline(row[column]) for column in used] for row in (titles, *rows)]
    widths = [max(map(_cells, column)) for column in zip(*table, strict=True)]
    main = used.index(main)
    widths = [size if column == main else min(size, 22) for column, size in enumerate(widths)]
    widths[main] = min(widths[main], max(24, width - sum(widths) + widths[main] - 2 * (len(used) - 1)))
    return [
        "  ".join(part + " " * (size - _cells(part)) for part, size in zip(parts, widths, strict=True)).rstrip()
        for row in table
        for parts in zip_longest(*map(_wrap, row, widths), fillvalue="")
    ]


def _wrap(text: str, width: int) -> list[str]:
    cells = _cells(text)
    return [text] if cells <= width else textwrap.wrap(text, max(1, width * len(text) // cells), break_on_hyphens=False)


def _cells(text: str) -> int:
    """The width in a terminal, where an emoji or a Chinese character takes two cells."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
