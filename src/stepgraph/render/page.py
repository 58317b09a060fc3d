"""One HTML file that works offline: a checklist, the diagram, and what the model relied on."""

import base64
import hashlib
from functools import lru_cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined, Template

from stepgraph.graph.plans import PlanData, PlanStep
from stepgraph.graph.schedule import schedule
from stepgraph.render import PictureAccess, any_picture, wording
from stepgraph.render.pictures import step_picture
from stepgraph.render.svg import to_svg

PICTURE_SIZE = 560
MOST_LEFT_OUT = 20


def to_html(plan: PlanData, *, pictures: PictureAccess = any_picture) -> str:
    tag, times = wording.tags(plan), schedule(plan)
    steps = {step.index: step for step in plan.steps}
    slots = {slot.index: slot for slot in times.steps}

    def quoted(index: int) -> str:
        return f"“{wording.inline(steps[index].label, 60).rstrip('.')}”"

    def entry(step: PlanStep) -> dict[str, Any]:
        slot, picture = slots[step.index], step_picture(step, pictures, PICTURE_SIZE)
        return {
            "index": step.index,
            "tag": tag[step.index],
            "pieces": wording.pieces(step.label, wording.key_spans(step)),
            "waits": step.depends_on,
            "after": [(index, tag[index], wording.inline(steps[index].label, 200)) for index in step.depends_on],
            "takes": "" if slot.basis == "guess" else wording.clock(slot.minutes),
            "fields": [
                (name, value) for name, value in (*step.fields.items(), ("from", step.source)) if value is not None
            ],
            "picture": picture,
            "heat": picture and step_picture(step, pictures, PICTURE_SIZE, heat=True),
        }

    stages = [[entry(steps[index]) for index in stage] for stage in plan.stages()]
    script = _asset("page.js")
    timed = any(slot.basis != "guess" for slot in times.steps)
    left_out = sorted(plan.left_out, key=lambda step: -step.relevance)
    return _template().render(
        goal=plan.goal,
        summary=wording.summary(plan),
        time=f"{'About ' * times.guessed}{wording.clock(times.minutes)} with enough hands." if timed else "",
        notes=wording.notes(plan),
        stages=stages,
        has_heat=any(step["heat"] for stage in stages for step in stage),
        diagram=to_svg(plan, pictures=pictures, heading=False) if plan.steps else "",
        doubts=[wording.question(doubt, quoted(doubt.before), quoted(doubt.after)) for doubt in plan.doubts],
        left_out=left_out[:MOST_LEFT_OUT],
        left_out_count=len(left_out),
        key=hashlib.sha256(ascii([plan.goal, *((s.index, s.label) for s in plan.steps)]).encode()).hexdigest()[:16],
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _asset(name: str) -> str:
    return (files("stepgraph.render") / "assets" / name).read_text(encoding="utf-8")


@lru_cache(maxsize=1)
def _template() -> Template:
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=lambda value: wording.printable(value) if type(value) is str else value,
    )
    return environment.from_string(_asset("page.html"))
