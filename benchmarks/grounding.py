"""Boxes and attention against the boxes of COCO's annotators, and key phrases against labelled spans.

python benchmarks/grounding.py data/coco-boxes [--size 512] [--model FOLDER ...] [--phrases data/wikihow-graphs]
"""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from stepgraph import Planner, Procedure, Step
from stepgraph.data.datasets import find_split, read_procedures
from stepgraph.data.phrases import key_phrases
from stepgraph.data.records import Box
from stepgraph.graph.orders import Floats
from stepgraph.metrics.attention import attention_values, strict_cc
from stepgraph.models.grounding import CentralBox, Detector, ground_step
from stepgraph.models.store import load_scorer_from

SIDE = 56
"""Every map is scored on this grid, which those of 7, 8 and 14 cells a side divide."""
CENTRES = (np.arange(SIDE) + 0.5) / SIDE


def paint(boxes: Sequence[Box] | None) -> Floats:
    mask = np.zeros((SIDE, SIDE))
    for left, top, right, bottom in boxes or ():
        mask[np.ix_((top <= CENTRES) & (bottom > CENTRES), (left <= CENTRES) & (right > CENTRES))] = 1
    return mask


def attention(planner: Planner, record: Procedure) -> Floats:
    cells = np.array(planner.arrange(record.goal, [Step(image=record.steps[0].image)]).steps[0].attention.cells)
    return cells[np.ix_(*((CENTRES * size).astype(int) for size in cells.shape))]


def print_row(name: str, maps: Sequence[Floats], records: Sequence[Procedure]) -> None:
    alpha = np.reshape(maps, (len(maps), -1))
    marked = np.array([paint(record.steps[0].boxes).ravel() > 0 for record in records])
    held_out = np.array([(record.model_extra or {}).get("coco_split") != "train2017" for record in records])
    parts = (held_out, np.ones_like(held_out))
    figures = [strict_cc(alpha[part], marked[part], np.ones_like(marked[part])).mean() for part in parts]
    figures.append(attention_values(alpha, marked)["SIM"].mean())
    print(f"| {name} | " + " | ".join(f"{figure:.3f}" for figure in figures) + " |", flush=True)


def print_phrases(procedures: Sequence[Procedure]) -> None:
    words = np.array(
        [
            [any(start <= word.start() < end for start, end in spans) for spans in (step.spans, found)]
            for procedure in procedures
            for step in procedure.steps
            if step.spans is not None
            for found in [[(phrase.start, phrase.end) for phrase in key_phrases(step.text)]]
            for word in re.finditer(r"\w+", step.text)
        ]
    )
    print("\n| Words marked | Precision | Recall | F1 |\n|---|---|---|---|")
    for name, found in (("every word", np.ones(len(words), dtype=bool)), ("key phrases", words[:, 1])):
        right, true, marked = (found & words[:, 0]).sum(), words[:, 0].sum(), found.sum()
        print(f"| {name} | {right / marked:.2f} | {right / true:.2f} | {2 * right / (true + marked):.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--size", type=int, nargs="*", default=[512, 768], help="The detector's picture sizes.")
    parser.add_argument("--model", nargs="*", default=[], help="Trained models whose attention to score.")
    parser.add_argument("--phrases", type=Path, help="A data set with spans in its dev split.")
    options = parser.parse_args()
    records = read_procedures(find_split(options.data, "dev"))
    print("| Map | CC, val2017 | CC, all | SIM, all |\n|---|---|---|---|")
    bell = np.exp(-((CENTRES - 0.5) ** 2) / (2 * 0.25**2))
    print_row("uniform", [np.ones((SIDE, SIDE))] * len(records), records)
    print_row("central blob", [np.outer(bell, bell)] * len(records), records)
    for size in [None, *options.size]:
        source = Detector(side=size) if size else CentralBox()
        maps = [paint(ground_step(record.steps[0], source, replace=True).boxes) for record in records]
        print_row(f"`data ground --size {size}`" if size else "`data ground --source heuristic`", maps, records)
    for model in [None, *options.model]:
        planner = Planner(load_scorer_from(Path(model), cache=True)) if model else Planner.load()
        print_row(f"attention of {model or 'the default planner'}", [attention(planner, r) for r in records], records)
    if options.phrases:
        print_phrases(read_procedures(find_split(options.phrases, "dev")))


if __name__ == "__main__":
    main()
