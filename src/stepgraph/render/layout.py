"""Where the boxes and arrows of a plan go: in rows from top to bottom, with few crossings. Units are pixels."""

from bisect import bisect, insort
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from pydantic import BaseModel

GAP, LANE_GAP, ROW_GAP = 22.0, 14.0, 44.0
ROW_BOXES = 5
"""A fuller stage goes on in the next row."""
LONGEST_LANE = 40
"""An arrow that spans more rows runs behind the boxes, which keeps the work linear."""
_SWEEPS = 6


class Box(BaseModel):
    x: float
    y: float
    width: float
    height: float


class Route(BaseModel):
    before: int
    after: int
    path: str
    """SVG path data, from the bottom of `before` to the top of `after`."""


class Layout(BaseModel):
    width: float
    height: float
    boxes: dict[int, Box]
    routes: list[Route]


@dataclass(eq=False, slots=True)
class _Node:
    """A box, or with no width the place where the arrows from one step pass through a row."""

    row: int
    width: float = 0.0
    x: float = 0.0
    above: list["_Node"] = field(default_factory=list)
    below: list["_Node"] = field(default_factory=list)


def layout(sizes: Mapping[int, tuple[float, float]], edges: Sequence[tuple[int, int]]) -> Layout:
    """`sizes` holds (width, height) by index, with every step after its prerequisites."""
    if not sizes:
        return Layout(width=0, height=0, boxes={}, routes=[])
    boxes = {index: _Node(row, sizes[index][0]) for index, row in _rows(list(sizes), edges).items()}
    lanes = _connect(boxes, edges)
    rows: list[list[_Node]] = [[] for _ in range(1 + max(node.row for node in boxes.values()))]
    for node in (*boxes.values(), *(node for lane in lanes.values() for node in lane[1:])):
        rows[node.row].append(node)
    _untangle(rows)
    _align(rows)
    heights = [0.0] * len(rows)
    for index, node in boxes.items():
        heights[node.row] = max(heights[node.row], sizes[index][1])
    tops = [0.0]
    for row, height in zip(rows, heights, strict=True):
        reach = max((abs(node.x - lower.x) for node in row for lower in node.below), default=0.0)
        tops.append(tops[-1] + height + (ROW_GAP + min(reach / 14, 36) if any(n.below for n in row) else GAP))
    placed = {
        index: Box(x=node.x - node.width / 2, y=tops[node.row], width=node.width, height=sizes[index][1])
        for index, node in boxes.items()
    }
    paths = {(a, b): _stops(lanes[a], boxes[b]) for a, b in edges}
    routes = [
        Route(before=a, after=b, path=_path(stops, placed[a], tops, heights, ends))
        for (a, b), stops, ends in zip(paths, paths.values(), _arrivals(paths), strict=True)
    ]
    width = max(row[-1].x + row[-1].width / 2 for row in rows)
    return Layout(width=width, height=tops[-2] + heights[-1], boxes=placed, routes=routes)


def _rows(indices: list[int], edges: Sequence[tuple[int, int]]) -> dict[int, int]:
    """Each step in the first row with room below its prerequisites. Steps with no arrow come last."""
    before: dict[int, list[int]] = {index: [] for index in indices}
    for a, b in edges:
        before[b].append(a)
    linked = {index for edge in edges for index in edge}
    rows: dict[int, int] = {}
    filled: Counter[int] = Counter()
    next_free: dict[int, int] = {}
    for index in sorted(indices, key=lambda index: index not in linked):
        row, passed = max((rows[a] + 1 for a in before[index]), default=0), []
        while filled[row] >= (ROW_BOXES if index in linked else ROW_BOXES - 1):
            passed.append(row)
            row = next_free.get(row, row + 1)
        next_free.update(dict.fromkeys(passed, row))
        rows[index] = row
        filled[row] += 1
    return rows


def _connect(boxes: Mapping[int, _Node], edges: Sequence[tuple[int, int]]) -> dict[int, list[_Node]]:
    """For each step, its box and the lane below it that all its long arrows share."""
    lanes = {index: [node] for index, node in boxes.items()}
    for a, b in edges:
        lane, span = lanes[a], boxes[b].row - boxes[a].row
        if span > LONGEST_LANE:
            continue
        while len(lane) < span:
            lane.append(_Node(lane[-1].row + 1, above=[lane[-1]]))
            lane[-2].below.append(lane[-1])
        lane[span - 1].below.append(boxes[b])
        boxes[b].above.append(lane[span - 1])
    return lanes


def _mean(nodes: Sequence[_Node], default: float) -> float:
    return sum(node.x for node in nodes) / len(nodes) if nodes else default


def _untangle(rows: list[list[_Node]]) -> None:
    """Sort each row by where its neighbours stand, down and up in turn, and keep the order that crosses least."""

    def number(row: list[_Node]) -> None:
        for position, node in enumerate(row):
            node.x = (position + 0.5) / len(row)

    for row in rows:
        number(row)
    best, fewest = [list(row) for row in rows], _crossings(rows)
    for sweep in range(_SWEEPS):
        if not fewest:
            break
        for row in rows if sweep % 2 == 0 else reversed(rows):
            wanted = {node: _mean(node.below if sweep % 2 else node.above, node.x) for node in row}
            row.sort(key=wanted.__getitem__)
            number(row)
        if (crossings := _crossings(rows)) < fewest:
            best, fewest = [list(row) for row in rows], crossings
    rows[:] = best


def _crossings(rows: list[list[_Node]]) -> int:
    total = 0
    for row in rows:
        ends: list[float] = []
        for end in (end for node in row for end in sorted(lower.x for lower in node.below)):
            total += len(ends) - bisect(ends, end)
            insort(ends, end)
    return total


def _align(rows: list[list[_Node]]) -> None:
    """Move each node toward its neighbours, so that arrows run as straight as the rows allow."""
    for row in rows:
        _spread(row, [0.0] * len(row))
    for sweep in range(2 * _SWEEPS + 1):
        for row in rows if sweep % 2 == 0 else reversed(rows):
            near = [(node.below or node.above) if sweep % 2 else (node.above or node.below) for node in row]
            _spread(row, [_mean(nodes, 0.0) for nodes in near])
    left = min(row[0].x - row[0].width / 2 for row in rows)
    for node in (node for row in rows for node in row):
        node.x = round(node.x - left, 1)


def _spread(row: list[_Node], wanted: list[float]) -> None:
    """The positions nearest to `wanted` that keep the order and the gaps: an isotonic regression."""
    offsets = [0.0]
    for a, b in pairwise(row):
        offsets.append(offsets[-1] + (a.width + b.width) / 2 + (GAP if a.width and b.width else LANE_GAP))
    pools: list[tuple[float, float, int]] = []  # Weighted sum, weight and size of each run that moves as one.
    for node, target, offset in zip(row, wanted, offsets, strict=True):
        weight = 0.01 if not (node.above or node.below) else 1.0 if node.width else 2.0
        total, size = weight * (target - offset), 1
        while pools and pools[-1][0] / pools[-1][1] > total / weight:
            last = pools.pop()
            total, weight, size = total + last[0], weight + last[1], size + last[2]
        pools.append((total, weight, size))
    shifts = (total / weight for total, weight, size in pools for _ in range(size))
    for node, shift, offset in zip(row, shifts, offsets, strict=True):
        node.x = shift + offset


def _stops(lane: list[_Node], target: _Node) -> list[_Node]:
    span = target.row - lane[0].row
    return [*lane[: span if span <= LONGEST_LANE else 1], target]


def _arrivals(paths: Mapping[tuple[int, int], list[_Node]]) -> list[float]:
    """Arrows into one box arrive side by side, in the order from which they come."""
    into: dict[_Node, list[tuple[int, int]]] = {}
    for edge in sorted(paths, key=lambda edge: paths[edge][-2].x):
        into.setdefault(paths[edge][-1], []).append(edge)
    ends = {
        edge: box.x + (place - (len(edges) - 1) / 2) * min(26, 0.8 * box.width / len(edges))
        for box, edges in into.items()
        for place, edge in enumerate(edges)
    }
    return [ends[edge] for edge in paths]


def _path(stops: list[_Node], first: Box, tops: list[float], heights: list[float], end: float) -> str:
    """Straight through the rows, and curved only in the gaps between them."""
    parts = [f"M{stops[0].x:.1f} {first.y + first.height:.1f}"]
    for upper, lower in pairwise(stops):
        last = lower is stops[-1]
        x, top, bottom = end if last else lower.x, tops[upper.row] + heights[upper.row], tops[lower.row] - 8 * last
        middle = (top + bottom) / 2
        parts.append(f"V{top:.1f}C{upper.x:.1f} {middle:.1f} {x:.1f} {middle:.1f} {x:.1f} {bottom:.1f}")
    return "".join(parts) + f"V{tops[stops[-1].row]:.1f}"
