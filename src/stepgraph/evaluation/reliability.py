"""The reliability plot: how often a dependency is real, against the confidence stated for it."""

import io
from collections.abc import Mapping

import numpy as np

from stepgraph.errors import require_extra
from stepgraph.metrics.figures import BINS, Forecasts, calibration_error, reliability


def reliability_plot(forecasts: Mapping[str, Mapping[str, Forecasts]], kind: str = "png") -> bytes:
    """`forecasts` is by model and then by panel. `kind` is png, svg or pdf."""
    require_extra("torch", "A reliability plot")
    from matplotlib.figure import Figure

    panels = list(next(iter(forecasts.values())))
    figure = Figure(figsize=(4 * len(panels), 4.8), layout="constrained")
    axes = figure.subplots(2, len(panels), sharex=True, height_ratios=[4, 1], squeeze=False)
    for panel, curve, sizes in zip(panels, *axes, strict=True):
        curve.plot([0, 1], [0, 1], "--", color="0.6", linewidth=1, label="perfect calibration")
        for name, by_panel in forecasts.items():
            number, stated, true = reliability(by_panel[panel]).sum(axis=0)
            filled = number > 0
            label = f"{name}: ECE {calibration_error(by_panel[panel]).value:.3f}".replace("$", r"\$")
            curve.plot(stated[filled] / number[filled], true[filled] / number[filled], "o-", label=f" {label}")
            sizes.stairs(number, np.linspace(0, 1, BINS + 1))
        curve.set(title=panel.capitalize(), ylabel="Share that must really wait", ylim=(0, 1.02), xlim=(0, 1))
        curve.legend(loc="upper left", frameon=False)
        sizes.set(xlabel="Stated confidence", ylabel="Pairs")
    stream = io.BytesIO()
    figure.savefig(stream, format=kind, dpi=100)
    return stream.getvalue()
