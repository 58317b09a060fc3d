"""The paper's dependency metrics, on raw scores among one problem's true steps.

They are generous: retrieval is taken as perfect, and the n entries of the start row are always positive.
"""

import numpy as np

from stepgraph.graph.orders import Bools, Floats
from stepgraph.graph.targets import allowed_edges

IOU_THRESHOLDS = (0.25, 0.5, 0.75)


def dependency_values(scores: Floats, target: Bools) -> dict[str, float]:
    """From [n + 2, n + 2] matrices over the start, the true steps and the end. One step alone has no AUC."""
    counted = allowed_edges(len(target) - 2)
    counted[-1, -1] = False
    scores, labels = scores[counted], target[counted]
    curves = {} if labels.all() else {"AUC": auc(scores, labels), "AUPR": aupr(scores, labels)}
    return curves | {f"IoU@{threshold}": iou(scores >= threshold, labels) for threshold in IOU_THRESHOLDS}


def auc(scores: Floats, labels: Bools) -> float:
    """The chance that a positive outscores a negative, a tie counting a half."""
    negatives, positives = np.sort(scores[~labels]), scores[labels]
    beaten = np.searchsorted(negatives, positives, "left") + np.searchsorted(negatives, positives, "right")
    return float(beaten.mean() / (2 * len(negatives)))


def aupr(scores: Floats, labels: Bools) -> float:
    """The area under the precision-recall curve by the trapezoid rule, from (0, 1). It is not average precision."""
    order = np.argsort(-scores)
    last_of_tie = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    found = np.cumsum(labels[order])[last_of_tie]
    return float(np.trapezoid(np.r_[1, found / (last_of_tie + 1)], np.r_[0, found / found[-1]]))


def iou(predicted: Bools, labels: Bools) -> float:
    return float((predicted & labels).sum() / (predicted | labels).sum())
