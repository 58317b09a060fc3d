"""Attention inside steps against its labels, and attention between steps against the true graph.

Shapes: n steps, K positions in a step (word pieces or cells), N candidates.
"""

import numpy as np

from stepgraph.graph.orders import Bools, Floats

EPSILON = 1e-15
FLAT = 1e-8
"""A distribution with no more spread than this is constant."""


def attention_values(alpha: Floats, marked: Bools) -> dict[str, Floats]:
    """CC, SIM and KLD of each of [n, K] steps, as the paper's code has them.

    Padding takes part, and CC is 1 where either side is constant, so a uniform map of a picture scores CC 1.
    """
    p, q = _distribution(alpha), _distribution(marked)
    return {
        "CC": np.nan_to_num(_pearson(p, q, np.ones(p.shape, dtype=bool)), nan=1.0),
        "SIM": np.minimum(p, q).sum(-1),
        "KLD": (q * np.log(EPSILON + q / (p + EPSILON))).sum(-1),
    }


def strict_cc(alpha: Floats, marked: Bools, valid: Bools) -> Floats:
    """CC that gives nothing away: without padding, 0 for constant attention, and only for labels that vary."""
    varies = (marked & valid).any(-1) & (~marked & valid).any(-1)
    return np.nan_to_num(_pearson(_distribution(alpha[varies]), marked[varies].astype(float), valid[varies]))


def flow_values(scores: Floats, target: Bools, agreement: Floats) -> dict[str, float]:
    """The inter-step scores of one goal, from [N + 2, N + 2] matrices and each of the N candidates' agreement.

    All three are 1 when the scores equal the target and every step's attention agrees with its label.
    """
    scores = scores.astype(float)
    on_true_edges = scores * target
    outgoing = on_true_edges.sum(1) / (scores.sum(1) + EPSILON)
    incoming = on_true_edges.sum(0) / (scores.sum(0) + EPSILON)
    flow = np.r_[1, agreement, 0][:, None] * on_true_edges / (target.sum(1, keepdims=True) + EPSILON)
    flow /= target[0].sum() + 1
    return {
        "S_in": float(flow.sum(0) @ incoming),
        "S_out": float(outgoing @ flow.sum(1)),
        "S_all": float(outgoing @ flow @ incoming),
    }


def _distribution(weights: Floats | Bools) -> Floats:
    smoothed = weights.astype(float) + EPSILON
    return np.asarray(smoothed / smoothed.sum(-1, keepdims=True))


def _pearson(p: Floats, q: Floats, valid: Bools) -> Floats:
    """Over the valid positions of each row, and NaN where either side is constant."""
    p, q = (x - x.mean(-1, keepdims=True, where=valid) for x in (p, q))
    spread_p, spread_q = p.std(-1, where=valid), q.std(-1, where=valid)
    flat = (spread_p <= FLAT) | (spread_q <= FLAT)
    return np.asarray((p * q).mean(-1, where=valid) / np.where(flat, np.nan, spread_p * spread_q))
