"""A figure over many procedures that keeps each one's share, so that it can be given a bootstrap interval.

Shapes: U procedures, C counts for each. A formula maps totals [..., C] to figures [...].
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from stepgraph.graph.orders import Bools, Floats

RESAMPLES = 1000
BINS = 10
"""Bins of equal width, for calibration."""


@dataclass(frozen=True)
class Figure:
    counts: Floats
    """[U, C]."""
    formula: Callable[[Floats], Floats]

    @property
    def value(self) -> float:
        """NaN where there was nothing to measure."""
        return float(self._apply(self.counts.sum(axis=0)))

    def interval(self) -> tuple[float, float]:
        """The middle 95% of the figure over seeded resamples of the procedures."""
        random, size = np.random.default_rng(0), len(self.counts)
        totals = [np.bincount(random.integers(size, size=size), minlength=size) @ self.counts for _ in range(RESAMPLES)]
        low, high = np.nanpercentile(self._apply(np.array(totals)), [2.5, 97.5])
        return float(low), float(high)

    def _apply(self, totals: Floats) -> Floats:
        with np.errstate(invalid="ignore", divide="ignore"):
            return self.formula(totals)


def mean(values: Iterable[ArrayLike]) -> Figure:
    """The mean of all values, given one value or several for each procedure."""
    counts = [(np.sum(part), np.size(part)) for part in map(np.asarray, values)]
    return Figure(np.array(counts, dtype=float).reshape(-1, 2), lambda totals: totals[..., 0] / totals[..., 1])


def macro_f1(answers: Iterable[tuple[Bools, Bools]]) -> Figure:
    """The mean of the F1 of "yes" and the F1 of "no", over all (predicted, true) answers together."""

    def formula(totals: Floats) -> Floats:
        right, wrong = 2 * totals[..., :2], totals[..., 2:]
        by_class = np.where(right + wrong > 0, right / (right + wrong), 1)
        return np.where(totals.any(-1), by_class.mean(-1), np.nan)

    counts = [((a & b).sum(), (~a & ~b).sum(), (a != b).sum()) for a, b in answers]
    return Figure(np.array(counts, dtype=float).reshape(-1, 3), formula)


Forecasts = Sequence[tuple[Floats, Bools]]
"""For each procedure, stated chances and what was true."""


def reliability(forecasts: Forecasts) -> Floats:
    """[U, 3, BINS]: in each bin the number of forecasts, the sum of their chances, and how many came true."""
    counts = np.zeros((len(forecasts), 3, BINS))
    for row, (chances, true) in zip(counts, forecasts, strict=True):
        bins = np.minimum(chances * BINS, BINS - 1).astype(int)
        row[:] = [np.bincount(bins, weights, BINS) for weights in (None, chances, true)]
    return counts


def calibration_error(forecasts: Forecasts) -> Figure:
    """The gap between stated chance and true share in each bin, weighted by the bin's size."""

    def formula(totals: Floats) -> Floats:
        number, stated, true = np.split(totals, 3, axis=-1)
        return np.asarray(np.abs(stated - true).sum(-1) / number.sum(-1))

    return Figure(reliability(forecasts).reshape(-1, 3 * BINS), formula)


def brier(forecasts: Forecasts) -> Figure:
    return mean((chances - true) ** 2 for chances, true in forecasts)


def base_rate_brier(forecasts: Forecasts) -> Figure:
    """The Brier score of always stating the true share."""
    share = mean(true for _, true in forecasts)
    return Figure(share.counts, lambda totals: share.formula(totals) * (1 - share.formula(totals)))
