"""How well relevance puts a goal's own steps above the distractors."""

import numpy as np

from stepgraph.graph.orders import Bools, Floats, Ints

CUTOFFS = (1, 5, 10)


def ranks(relevance: Floats, true: Bools) -> Ints:
    """For each true step, 1 + the distractors that score as high or higher. Other true steps do not count."""
    distractors = np.sort(relevance[~true])
    return np.asarray(1 + len(distractors) - np.searchsorted(distractors, relevance[true], side="left"))


def retrieval_values(step_ranks: Ints) -> dict[str, Floats]:
    """A value for each step. Their means over all steps are MRR, R@K in percent, and the mean rank."""
    recalls = {f"R@{cutoff}": 100.0 * (step_ranks <= cutoff) for cutoff in CUTOFFS}
    return {"MRR": 1 / step_ranks, **recalls, "mean_rank": step_ranks.astype(float)}
