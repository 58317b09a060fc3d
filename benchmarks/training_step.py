"""One whole training step of the full-size `sgan` recipe, beside the edge-list baseline on the same encoders.

python benchmarks/training_step.py [--goals 16 --steps 6 --repeats 5] [--no-pictures] [--device cuda]

A step reads and augments the pictures, runs both BERTs, the ResNeXt and the network, and updates the weights. The
BERTs are the pretrained ones and the ResNeXt's weights are random. The baseline runs in float32, as its authors run it.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch
from edge_list import EdgeListSgan, chains, print_timings
from PIL import Image

from stepgraph.data.records import Step
from stepgraph.models.devices import choose_device, mixed_precision
from stepgraph.models.model import Model
from stepgraph.training.objective import PoolObjective
from stepgraph.training.recipes import get_recipe
from stepgraph.training.stream import spool

WORDS = "Hold the panel against the frame with one hand and tighten the four corner screws until they sit flush"


def make_step(folder: Path | None, goal: int, number: int) -> Step:
    random = np.random.default_rng([goal, number])
    text = " ".join(random.choice(WORDS.split(), random.integers(5, 30)))
    if folder is None:
        return Step(text=text, spans=[(0, 4)])
    path = folder / f"{goal}-{number}.jpg"
    Image.fromarray(random.integers(0, 256, (12, 16, 3), dtype=np.uint8)).resize((460, 345)).save(path)
    return Step(text=text, spans=[(0, 4)], image=path, boxes=[(0.2, 0.2, 0.7, 0.8)])


def train_once(objective: PoolObjective, optimiser: torch.optim.Optimizer, half: bool) -> None:
    with mixed_precision(objective.network.device, half):
        terms = objective.losses(list(range(len(objective.data))), objective.first_stage)
    torch.stack(list(terms.values())).sum().backward()
    optimiser.step()
    optimiser.zero_grad()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"goals": 16, "steps": 6, "repeats": 5}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--no-pictures", action="store_true")
    parser.add_argument("--device")
    asked = parser.parse_args()
    device, recipe = (
        choose_device(asked.device),
        get_recipe("sgan", {"vision": None if asked.no_pictures else {"resnext": {}}}),
    )
    with tempfile.TemporaryDirectory() as folder:
        procedures = chains(asked.goals, asked.steps, partial(make_step, None if asked.no_pictures else Path(folder)))
        with spool(procedures, "The benchmark") as data:
            rows = {}
            for name, ours in (("edge list, float32", False), ("stepgraph", True)):
                torch.manual_seed(0)
                model = Model(recipe.model, device).train()
                model.network = model.network if ours else EdgeListSgan(model.network)
                objective = PoolObjective(model, recipe, data, data)
                optimiser = torch.optim.AdamW(objective.parameter_groups(), fused=ours or None)
                rows[name] = partial(train_once, objective, optimiser, ours)
            print_timings(rows, asked.repeats, device)


if __name__ == "__main__":
    main()
