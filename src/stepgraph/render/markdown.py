"""A Markdown checklist."""

import re

from stepgraph.graph.plans import PlanData
from stepgraph.render import wording

_SPECIAL = re.compile(r"[\\`*_\[\]<>&#|~$@]|^[-+=]|(?<=\d)[.)](?= )|:(?=\S)|(?<=www)\.")


def to_markdown(plan: PlanData) -> str:
    tag = {index: _escape(name) for index, name in wording.tags(plan).items()}
    steps = {step.index: step for step in plan.steps}
    guide = {index: f"{_escape(name)}: " for index, name in wording.guides(plan).items()}
    lines = [f"# {_escape(plan.goal)}", "", wording.summary(plan)]
    for number, stage in enumerate(plan.stages(), 1):
        lines += ["", f"## Stage {number}", ""]
        for step in map(steps.__getitem__, stage):
            after = f" *(after {wording.listed(step.depends_on, tag)})*" if step.depends_on else ""
            lines.append(f"- [ ] **[{tag[step.index]}]** {guide.get(step.index, '')}{_escape(step.label)}{after}")
    doubts = [wording.question(doubt, f"[{tag[doubt.before]}]", f"[{tag[doubt.after]}]") for doubt in plan.doubts[:5]]
    if remarks := [*map(_escape, wording.notes(plan)), *doubts]:
        lines += ["", "## Notes", "", *(f"- {remark}" for remark in remarks)]
    return "\n".join(lines) + "\n"


def _escape(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", wording.inline(text))
