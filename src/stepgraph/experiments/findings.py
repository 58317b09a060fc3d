"""What the paper concludes from its tables, as differences that any data set can confirm, reverse or leave open.

Shapes: S seeds, F families of procedures, R resamples.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stepgraph.evaluation.pooled import Evaluation
from stepgraph.evaluation.tables import Cell, Row, Table
from stepgraph.experiments import variants as v
from stepgraph.experiments.study import Study
from stepgraph.graph.orders import Floats
from stepgraph.metrics.figures import RESAMPLES
from stepgraph.metrics.scores import Modality

ALIKE = 0.02
"""Two figures are alike if their difference is surely smaller than this."""


@dataclass(frozen=True)
class Claim:
    """The paper finds `first` better than `second`, or else `alike`."""

    first: v.Variant
    second: v.Variant
    metric: str
    alike: bool = False
    sequential: bool | None = None


def _both(first: v.Variant, second: v.Variant, *, alike: bool = False, sequential: bool | None = None) -> list[Claim]:
    return [Claim(first, second, metric, alike, sequential) for metric in ("MRR", "IoU@0.5")]


CLAIMS = {
    "I": [
        *_both(v.SGAN, v.SEQ_ATT),
        *_both(v.BASE, v.SEQ_ATT),
        Claim(v.INTRA, v.BASE, "MRR"),
        Claim(v.INTER, v.BASE, "AUC"),
        Claim(v.INTER, v.BASE, "IoU@0.5"),
        *_both(v.SGAN, v.BASE),
    ],
    "II": [*_both(v.SGAN, v.SEQ_ATT, sequential=True), *_both(v.SGAN, v.SEQ_ATT, sequential=False)],
    "III": [Claim(v.INTRA, v.BASE, "SIM"), Claim(v.INTRA, v.SEQ_ATT, "SIM"), Claim(v.INTRA, v.INTER, "SIM")],
    "IV": [Claim(v.INTER, v.BASE, "S_all"), Claim(v.SGAN, v.SEQ_ATT, "S_all"), Claim(v.SGAN, v.INTER, "S_all")],
    "VI": [*_both(v.with_layers(3), v.with_layers(1)), *_both(v.with_layers(3), v.with_layers(4))],
    "VII": [Claim(v.at_layer(3), v.at_layer(1), metric) for metric in ("S_all", "IoU@0.5")],
    "VIII": _both(v.with_labels_on(100), v.with_labels_on(20)),
    "IX": _both(v.OWN_LABELS, v.OTHER_LABELS, alike=True),
    "X": [Claim(v.SGAN, v.GENERATE, "MRR"), Claim(v.SGAN, v.SKIP_PLAN, "MRR")],
    "XI": [c for name in ("sim", "cc") for c in _both(v.with_agreement("jsd"), v.with_agreement(name), alike=True)],
    "XII": [
        Claim(v.algorithm1_at(), v.algorithm1_at(*thresholds), "F1", alike=True)
        for thresholds in ((0.2, 0.45), (1.1, 0.45), (0.8, 0.05), (0.8, 0.65))
    ],
}


def findings(study: Study, name: str) -> Table:
    families = {procedure.id: procedure.family for procedure in study.procedures}
    rows = []
    for claim in CLAIMS[name]:
        sides = [study.evaluations(variant) for variant in (claim.first, claim.second)]
        statement = f"{claim.first.label} {'close to' if claim.alike else 'better than'} {claim.second.label}"
        if claim.sequential is not None:
            sides = [[run.only(sequential=claim.sequential) for run in side] for side in sides]
            statement += ", sequential" if claim.sequential else ", not sequential"
        for modality in study.gaps.modalities:
            cell = difference(*(_totals(side, modality, claim.metric, families) for side in sides))
            labels = [statement, claim.metric, modality, verdict(cell, alike=claim.alike)]
            rows.append(Row(labels=labels, cells={"Difference": cell}))
    note = (
        "In brackets: the middle 95% over resamples of the seeds and of whole groups of procedures, not corrected "
        f"for the number of comparisons. Close means within {ALIKE}."
    )
    headings = ["The paper finds", "Metric", "Mode", "Here"]
    return Table(title=f"Findings of table {name}", headings=headings, columns=["Difference"], rows=rows, notes=[note])


def difference(first: Floats, second: Floats) -> Cell:
    """From [S, F, 2] sums and counts. Both sides get the same resamples: runs of one seed share their pools, or
    are even one model. A side that has no seeds has S = 1.
    """
    filled = first[0, :, 1] * second[0, :, 1] > 0
    if filled.sum() < 2:
        return Cell(missing="Fewer than two groups of procedures have this figure.")
    random = np.random.default_rng(0)
    families, seeds = (
        np.vstack([np.ones(size), random.multinomial(size, np.full(size, 1 / size), RESAMPLES)])
        for size in (int(filled.sum()), max(len(first), len(second)))
    )

    def resampled(side: Floats) -> Floats:
        """[1 + R], the first being the figure itself."""
        totals = families @ side[:, filled]
        return np.asarray((totals[..., 0] / totals[..., 1] * seeds.T).mean(axis=0))

    value, *resamples = resampled(first) - resampled(second)
    low, high = np.percentile(resamples, [2.5, 97.5])
    return Cell(value=value, interval=(low, high))


def verdict(cell: Cell, *, alike: bool) -> str:
    if cell.interval is None:
        return "not measured"
    low, high = np.round(cell.interval, 9)
    holds, fails = (max(-low, high) < ALIKE, low > ALIKE or high < -ALIKE) if alike else (low > 0, high < 0)
    return "holds" if holds else "fails" if fails else "undecided"


def _totals(runs: Sequence[Evaluation], modality: Modality, metric: str, families: dict[str, str]) -> Floats:
    numbers = {family: number for number, family in enumerate(dict.fromkeys(families.values()))}
    totals = np.zeros((len(runs), len(numbers), 2))
    for run, evaluation in zip(totals, runs, strict=True):
        for outcome in evaluation.outcomes.get(modality, ()):
            values = outcome.values.get(metric, ())
            run[numbers[families[outcome.id]]] += sum(values), len(values)
    return totals
