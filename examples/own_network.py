"""Add a network of your own, train it beside SGAN, and compare the two.

python examples/own_network.py data/wikihow-graphs -o runs [--epochs 3] [--limit 200] [--text-encoder NAME]
"""

import argparse
from pathlib import Path

from torch import nn

from stepgraph import Planner
from stepgraph.data.datasets import find_split, read_procedures
from stepgraph.data.pools import evaluation_pools
from stepgraph.evaluation.report import pool_tables
from stepgraph.evaluation.tables import Report
from stepgraph.models.network import Inputs, Network, Outputs, Settings, register_network
from stepgraph.models.networks.parts import masked_mean
from stepgraph.training.recipes import get_recipe
from stepgraph.training.run import train


class BilinearOptions(Settings):
    rank: int = 32


@register_network("bilinear")
class Bilinear(Network):
    """Every score is a dot product. Shapes: B goals, N candidates, d width.

    Scores are logits, and `[None]` gives each its first axis, that of the layers.
    """

    Options = BilinearOptions

    def __init__(self, width: int, options: BilinearOptions) -> None:
        super().__init__(width, options)
        self.goal, self.step, self.early, self.late = (nn.Linear(width, options.rank) for _ in range(4))
        self.last = nn.Linear(width, 1)

    def forward(self, inputs: Inputs, pairs: bool) -> Outputs:
        steps = masked_mean(inputs.vectors, inputs.valid)  # [N, d]
        in_context = steps + inputs.goal[:, None]  # [B, N, d]
        scale = self.options.rank**-0.5
        return Outputs(
            start=scale * (self.goal(inputs.goal) @ self.step(steps).T)[None],
            end=self.last(in_context)[None, ..., 0],
            pairs=scale * (self.early(in_context) @ self.late(in_context).mT)[None] if pairs else None,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("-o", "--out", type=Path, required=True)
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--limit", type=int)
    parser.add_argument("--text-encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    asked = parser.parse_args()

    sgan = get_recipe("sgan-small", {"schedule.epochs": asked.epochs, "text.name": asked.text_encoder})
    mine = sgan.changed({"name": "bilinear", "network": "bilinear", "options.rank": 32})
    planners = {
        recipe.name: Planner.load(train(recipe, asked.data, asked.out / recipe.name, limit=asked.limit))
        for recipe in (sgan, mine)
    }
    pools = evaluation_pools(read_procedures(find_split(asked.data, "dev"))[: asked.limit])
    print(Report(about={}, tables=pool_tables(planners, pools, None)).markdown())


if __name__ == "__main__":
    main()
