"""Graphviz's DOT language."""

import textwrap

from stepgraph.graph.plans import EMPTY, PlanData
from stepgraph.render.wording import inline

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def to_dot(plan: PlanData) -> str:
    """Nodes are named by index. An edge in doubt is dashed."""
    doubtful = {(doubt.before, doubt.after) for doubt in plan.doubts}
    lines = [
        f'graph [label={_label(plan.goal, 80)}, labelloc=t, fontname="Helvetica", fontsize=18]',
        'node [shape=box, style=rounded, fontname="Helvetica", margin="0.15,0.1"]',
        *(f"{step.index} [label={_label(step.label, 32)}]" for step in plan.steps),
        *(f"{a} -> {b}{' [style=dashed]' * ((a, b) in doubtful)}" for a, b in plan.edges()),
        *([] if plan.steps else [f"empty [shape=plaintext, label={_label(EMPTY, 80)}]"]),
    ]
    return "digraph plan {\n" + "".join(f"    {line};\n" for line in lines) + "}\n"


def _label(text: str, width: int) -> str:
    """Graphviz reads at most 16 kB between two quotes, so a long text is written as a sum of strings."""
    lines = [line.translate(_ESCAPES) for line in textwrap.wrap(inline(text), width, break_on_hyphens=False)]
    return '"' + ('\\n" + "' if len(text) > 1000 else "\\n").join(lines) + '"'
