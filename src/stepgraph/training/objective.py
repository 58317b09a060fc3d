"""What the trainer needs to know to train any network on pools."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from accelerate import PartialState
from torch import Tensor, nn

from stepgraph.data.pools import Pool, Pools, evaluation_pools, training_pools
from stepgraph.errors import StepgraphError
from stepgraph.evaluation.pooled import Evaluation
from stepgraph.graph.decode import Decoding
from stepgraph.models.model import Model, distinct_runs
from stepgraph.models.network import Labels
from stepgraph.models.scorer import TorchScorer
from stepgraph.progress import track
from stepgraph.runtime.processes import share_lazily
from stepgraph.training.recipes import Recipe
from stepgraph.training.stream import Spool

COLLAPSED = 1e-4
"""Scores have collapsed if no goal's relevance varies by this much over its pool."""
LOGGED = ("MRR", "AUC", "IoU@0.5")
PREFETCH = 256
"""Procedures that are encoded together."""


class PoolObjective:
    """A piece of an update is one pool, given as its procedures' positions."""

    def __init__(self, model: Model, recipe: Recipe, data: Spool, dev: Spool) -> None:
        self.network, self.recipe, self.data = model, recipe, data
        self.scorer = TorchScorer(model, Decoding())
        self.dev_pools: Pools = evaluation_pools(dev, families=dev.families.tolist())
        self.first_stage = min(round(recipe.losses.first_stage * recipe.schedule.epochs), recipe.schedule.epochs - 1)
        places = np.random.default_rng(recipe.schedule.seed).permutation(len(data))
        self.supervised = places < round(recipe.losses.label_share * len(data))

    def parameter_groups(self) -> list[dict[str, Any]]:
        model, rates = self.network, self.recipe.rates
        groups: list[tuple[list[nn.Module], float]] = [
            ([model.network, model.projections], rates.network),
            ([model.text, model.goal], rates.text),
            ([model.vision] if model.vision else [], rates.vision),
        ]
        trained = [([p for part in parts for p in part.parameters() if p.requires_grad], lr) for parts, lr in groups]
        return [{"params": parameters, "lr": rate} for parameters, rate in trained if parameters]

    def updates(self, epoch: int) -> list[list[Sequence[int]]]:
        recipe, families = self.recipe, self.data.families.tolist()
        pools = training_pools(
            self.data, seed=recipe.schedule.seed, epoch=epoch, size=recipe.pool_size, families=families
        )
        pieces, count = [positions for positions, _ in pools.members], recipe.pools_per_update
        return [pieces[start : start + count] for start in range(0, len(pieces), count)]

    def losses(self, piece: Sequence[int], epoch: int) -> dict[str, Tensor]:
        model, pool = self.network, Pool([self.data[position] for position in piece])
        if model.vision:
            model.vision.thawed = epoch > 0
        labels = Labels.of(pool, model.device, self.supervised[piece].tolist())
        runs = distinct_runs(model.encode([procedure.goal for procedure in pool.procedures], pool.steps))
        pairs = epoch >= self.first_stage
        return {
            f"{modality}/{name}": term
            for modality, inputs in runs.items()
            for name, term in model.network.losses(inputs, labels, self.recipe.losses, epoch, pairs).items()
        }

    def validate(self, epoch: int) -> dict[str, float]:
        """Processes share the pools out. An epoch of the first stage has no "score", so it is never the one kept."""
        if (self.recipe.schedule.epochs - 1 - epoch) % self.recipe.validate_every:
            return {}
        evaluation, spread = Evaluation(), 0.0
        for pool, scores in zip(self.dev_pools, share_lazily(self.scorer.score_pool, self.dev_pools), strict=True):
            evaluation.add(pool, scores)
            ranges = [float(np.ptp(run.edges[:, -1, 0, 1:-1], axis=1).max()) for run in scores.values()]
            spread = max(spread, *ranges) if len(pool.steps) > 1 else 1.0
        if spread < COLLAPSED:
            raise StepgraphError(
                f"The scores collapsed to a constant in epoch {epoch + 1}: lower rates.network or pool_size, "
                "and start again with --force."
            )
        figures = {
            f"{modality}/{metric}": evaluation.figure(modality, metric).value
            for modality, outcomes in evaluation.outcomes.items()
            for metric in LOGGED
            if any(metric in outcome.values for outcome in outcomes)
        } | {"RSUM": evaluation.rsum}
        both = sum(value for name, value in figures.items() if name.endswith(("MRR", "AUC")))
        score = evaluation.rsum if self.recipe.keep_best == "RSUM" else both
        return figures | ({"score": score} if epoch >= self.first_stage else {})


@torch.no_grad()
def prefetch(model: Model, data: Spool) -> None:
    """Fill the frozen encoders' caches, each process doing its share."""
    processes = PartialState()
    starts = range(processes.process_index * PREFETCH, len(data), processes.num_processes * PREFETCH)
    for start in track(starts, "Encoding"):
        pool = Pool(list(data[start : start + PREFETCH]))
        texts = [procedure.goal for procedure in pool.procedures] + [step.text for step in pool.steps if step.text]
        model.text.prefetch(texts)
        if model.vision and (paths := [step.image for step in pool.steps if step.image]):
            for first in track(range(0, len(paths), 64), "Encoding pictures"):
                model.vision.prefetch(paths[first : first + 64])
