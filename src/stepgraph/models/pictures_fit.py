"""How well pictures fit a goal, from their vectors alone. The constants were chosen on `illustrated` train.

Shapes: N pictures, C common goals, d numbers in a vector.
"""

import numpy as np

from stepgraph.graph.orders import Floats

MOST_SMOOTHED = 512
"""Only this many of the likeliest pictures inform one another, which keeps the cost linear in the pool."""
_USUAL_SHARE = 0.6
_NEIGHBOURS, _TEMPERATURE, _PULL = 5, 0.15, 15.0
_ALIKE, _ALIKE_SOFTNESS = 0.8, 0.04
_GOOD_FIT, _MARGIN, _SLOPE = 3.0, 0.4, 3.5


def standard_fit(pictures: Floats, goal: Floats, common: Floats) -> Floats:
    """[N]: some pictures are close to every text, so each is measured against its own fit to `common` [C, d]."""
    usual = pictures @ common.T
    return np.asarray((pictures @ goal - _USUAL_SHARE * usual.mean(1)) / (usual.std(1) + 1e-9))


def smooth(pictures: Floats, values: Floats, fit: Floats) -> Floats:
    """[N, ...] `values`, each drawn towards those of the pictures that look like its own.

    The pictures of one guide share a camera, a bench and parts, so they resemble one another more than they
    resemble the goal. This solves (I + pull L) y = values on their neighbour graph, whose Laplacian is L.
    """
    kept = np.sort(np.argsort(-fit, kind="stable")[:MOST_SMOOTHED])
    if len(kept) < 2:
        return values
    vectors = pictures[kept].astype(float)
    centred = vectors - vectors.mean(0)
    centred /= np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9
    close = centred @ centred.T - 9 * np.eye(len(kept))
    nearest = close >= np.sort(close, 1)[:, [-min(_NEIGHBOURS, len(kept) - 1)]]
    weights = nearest * np.exp((close - close.max(1, keepdims=True)) / _TEMPERATURE)
    weights = np.sqrt(weights * weights.T) + 0.05 * weights  # A mutual neighbour counts most.
    weights /= weights.sum(1, keepdims=True)
    weights /= 1 + np.exp((_ALIKE - vectors @ vectors.T) / _ALIKE_SOFTNESS)  # The nearest may still be a stranger.
    smoothed = values.astype(float)
    system = np.eye(len(kept)) + _PULL * (np.diag(weights.sum(1)) - weights)
    smoothed[kept] = np.linalg.solve(system, smoothed[kept])
    return smoothed


def log_odds(fit: Floats) -> Floats:
    """[N]: a picture belongs if it comes near the pool's best fit, or near a good fit where none reaches that."""
    return np.asarray(_SLOPE * (fit - max(fit.max(), _GOOD_FIT) + _MARGIN))
