"""How well the default planner picks pictures, and what pictures add to captions.

python benchmarks/pictures.py data/illustrated [--split dev] [--model FOLDER]
"""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from stepgraph import Planner, Procedure, Step
from stepgraph.data.datasets import find_split, read_procedures
from stepgraph.data.pools import evaluation_pools
from stepgraph.metrics.retrieval import ranks
from stepgraph.models.devices import choose_device
from stepgraph.models.encoders.vision import VisionEncoder
from stepgraph.models.settings import SIGLIP

FAR_GOALS = ["File a tax return", "Potty train a toddler", "Make sushi rolls", "Shear a sheep", "Learn to swim"]

Show = Callable[[int, Step], Step]
FORMS: dict[str, Show] = {
    "pictures alone": lambda _, step: Step(image=step.image),
    "captions alone": lambda _, step: Step(text=step.text),
    "both": lambda _, step: Step(text=step.text, image=step.image),
    "every other picture has a caption": lambda i, step: Step(text=step.text if i % 2 else None, image=step.image),
    "pictures and captions in turn": lambda i, step: Step(text=step.text) if i % 2 else Step(image=step.image),
}


def row(planner: Planner, procedures: Sequence[Procedure], show: Show) -> list[float]:
    """MRR, R@1, the F1 of the chosen steps, and the shares of empty plans for near and for far strangers."""
    found, f1, near, far = [], [], [], []
    for pool in evaluation_pools(procedures):
        steps = [show(number, step) for number, step in enumerate(pool.steps)]
        for number, procedure in enumerate(pool.scored):
            plan, true = planner.plan(procedure.goal, steps), pool.owners == number
            scored = sorted([*plan.steps, *plan.left_out], key=lambda step: step.index)
            found.extend(ranks(np.array([step.relevance for step in scored]), true))
            f1.append(2 * sum(true[step.index] for step in plan.steps) / (len(plan.steps) + true.sum()))
            near.append(not planner.plan(procedure.goal, [steps[i] for i in np.flatnonzero(~true)]).steps)
        far += [not planner.plan(goal, steps).steps for goal in FAR_GOALS]
    return [np.mean(1 / np.array(found)), np.mean(np.array(found) == 1), np.mean(f1), np.mean(near), np.mean(far)]


def baselines(procedures: Sequence[Procedure]) -> dict[str, list[float]]:
    encoder, random = VisionEncoder(SIGLIP, choose_device(), cache=True).eval(), np.random.default_rng(0)
    found: dict[str, list[int]] = {"random order": [], "SigLIP's cosine, pictures alone": []}
    for pool in evaluation_pools(procedures):
        cosines = encoder.describe([each.goal for each in pool.scored]) @ encoder(pool.steps).summary.T
        for scores, into in zip((random.random(cosines.shape), cosines.cpu().numpy()), found.values(), strict=True):
            into.extend(rank for number, each in enumerate(scores) for rank in ranks(each, pool.owners == number))
    return {name: [np.mean(1 / np.array(some)), np.mean(np.array(some) == 1)] for name, some in found.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", default="dev")
    parser.add_argument("--model")
    options = parser.parse_args()
    procedures, planner = read_procedures(find_split(options.data, options.split)), Planner.load(options.model)
    print("| Steps | MRR | R@1 | F1 of the choice | Empty, near goal | Empty, far goal |\n" + "|---" * 6 + "|")
    rows = baselines(procedures) | {name: row(planner, procedures, show) for name, show in FORMS.items()}
    for name, values in rows.items():
        print(f"| {name} | " + " | ".join([f"{value:.3f}" for value in values] + [""] * (5 - len(values))) + " |")


if __name__ == "__main__":
    main()
