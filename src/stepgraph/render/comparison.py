"""The paper's figure 3: several models' graphs beside the true one, with what each attended to. Units are pixels."""

from collections.abc import Mapping
from html import escape

from stepgraph.graph.plans import PlanData, PlanStep
from stepgraph.render import any_picture, svg, wording
from stepgraph.render.layout import layout
from stepgraph.render.pictures import step_picture

RIGHT, WRONG = "#1a7f37", "#cf222e"
_GAP, _TOP, _HEAD = 56, 72, 52
_LEGEND = (
    "Green arrows are in the true graph. Dashed red arrows are not, and red numbers mark steps that do not belong.",
    "Heat maps and coloured words show each model's attention, and in the true graph the labels.",
)


def comparison_svg(truth: PlanData, plans: Mapping[str, PlanData]) -> str:
    """All plans must number the steps alike."""
    panels, lefts, left, height = [], [], 0.0, 0.0
    for name, plan in (("True graph", truth), *plans.items()):
        drawing, width, tall = _panel(name, plan, truth)
        panels.append(f'<g transform="translate({left:.1f} {_TOP})">{drawing}</g>')
        lefts.append(left)
        left, height = left + width + _GAP, max(height, tall)
    width, bottom = max(left - _GAP, 640), _TOP + height + 34
    title = svg.plain_lines(wording.inline(truth.goal), width / 23, 1)[0]
    size = f"{width + 2 * svg.MARGIN:.0f}", f"{bottom + 40:.0f}"
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{size[0]}" height="{size[1]}" '
            f'viewBox="0 0 {size[0]} {size[1]}" font-family="Helvetica,Arial,sans-serif" font-size="{svg.FONT}">',
            f'<title>{escape(title)}</title><rect {svg.paint("paper")} width="100%" height="100%" rx="12"/>',
            svg.draw_text(title, 44, "ink", 'font-size="21" font-weight="bold"'),
            *panels,
            *(f'<rect x="{x:.1f}" y="{_TOP}" width="1" height="{height:.0f}" fill="#cdd3dc"/>' for x in lefts[1:]),
            *(svg.draw_text(line, bottom + 17 * row, "soft", 'font-size="12"') for row, line in enumerate(_LEGEND)),
            "</svg>\n",
        ]
    )


def _panel(name: str, plan: PlanData, truth: PlanData) -> tuple[str, float, float]:
    """The drawing, its width and its height."""
    cards = {step.index: _card(step, labels=plan is truth) for step in plan.steps}
    placed = layout({index: (svg.CARD, card.height) for index, card in cards.items()}, plan.edges())
    true_edges, true_steps = set(truth.edges()), {step.index for step in truth.steps}
    right, width = len(true_edges.intersection(plan.edges())), max(placed.width, svg.CARD + 40)
    tally = f"Edges: {right} right, {len(plan.edges()) - right} wrong, {len(true_edges) - right} missed"
    parts = [
        svg.draw_text(
            svg.plain_lines(wording.inline(name), width / 18, 1)[0], 12, "ink", 'font-size="16" font-weight="bold"'
        ),
        svg.draw_text(
            wording.summary(plan) if plan is truth or not plan.steps else tally, 31, "soft", 'font-size="13"'
        ),
        f'<g transform="translate({svg.MARGIN} {_HEAD})">',
    ]
    for route in placed.routes:
        wrong = (route.before, route.after) not in true_edges
        parts.append(svg.draw_arrow(route.path, wrong, None if plan is truth else WRONG if wrong else RIGHT))
    for index, box in placed.boxes.items():
        colour = "#3d4858" if index in true_steps else WRONG
        parts += [
            svg.draw_card(cards[index], box, str(index)),
            f'<g transform="translate({box.x + 4:.1f} {box.y + 4:.1f})"><circle r="11" fill="{colour}"/>',
            f'<text y="4" fill="#fff" font-size="12" text-anchor="middle">{index}</text></g>',
        ]
    return "".join(parts) + "</g>", width, _HEAD + placed.height


def _card(step: PlanStep, *, labels: bool) -> svg.Card:
    picture = step_picture(step, any_picture, svg.CARD, heat=True) or step_picture(step, any_picture, svg.CARD)
    words = step.attention.words if step.attention else []
    keys = [(start, end) for start, end, _ in words] if labels else wording.key_spans(step)
    text = step.text or ("" if picture else step.label)
    return svg.Card(step, svg.wrap(text, keys, (svg.CARD - 2 * svg.PADDING) / svg.FONT, svg.MOST_LINES), picture)
