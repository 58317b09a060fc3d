"""Tables I to XII: which variants and metrics each shows."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.stats import pearsonr

from stepgraph.data.datasets import read_procedures
from stepgraph.evaluation.pooled import Evaluation
from stepgraph.evaluation.report import DEPENDENCY, FLAT_CC, INTER_STEP, INTRA_STEP, RETRIEVAL, Gaps
from stepgraph.evaluation.tables import Cell, Row, Table
from stepgraph.experiments import variants as v
from stepgraph.experiments.study import Study, label_sources
from stepgraph.metrics.scores import Modality

_AS_I = (*RETRIEVAL, *DEPENDENCY)
_ATTENDING = (v.SEQ_ATT, v.BASE, v.INTRA, v.INTER, v.SGAN, v.RANDOM, v.CONSTANT)
_TRIVIAL = (v.COSINE, v.RANDOM, v.CONSTANT)
_STRUCTURES = {"sequential": True, "other": False}


@dataclass(frozen=True)
class Layout:
    title: str
    variants: Sequence[v.Variant]
    metrics: Sequence[str]
    by_structure: bool = False
    """Apart for procedures whose steps are totally ordered, and for the rest."""
    note: str = ""


LAYOUTS = {
    "I": Layout("Retrieval and dependencies", (*v.SEQ, v.BASE, v.INTRA, v.INTER, v.SGAN, *_TRIVIAL, v.CHAIN), _AS_I),
    "II": Layout("Sequential and other procedures", (*v.SEQ, v.SGAN, *_TRIVIAL), ("MRR", "IoU@0.5"), by_structure=True),
    "III": Layout("Attention inside steps", _ATTENDING, INTRA_STEP),
    "IV": Layout("Attention between steps", _ATTENDING, INTER_STEP),
    "V": Layout(
        "Pearson's r between SGAN's attention and its results",
        (v.SGAN, v.RANDOM),
        ("CC", "S_all"),
        note="p is the largest p-value of any seed. S_all is built from the same scores as MRR and IoU, "
        "so it follows them even for random scores.",
    ),
    "VI": Layout("The number of layers", (*map(v.with_layers, (1, 2, 3, 4)), *_TRIVIAL), _AS_I),
    "VII": Layout(
        "Each layer of one SGAN",
        (*map(v.at_layer, (1, 2, 3)), v.RANDOM, v.CONSTANT),
        (*INTRA_STEP, *INTER_STEP, "MRR", "IoU@0.5"),
    ),
    "VIII": Layout("The share of attention labels", (*map(v.with_labels_on, range(0, 101, 20)), *_TRIVIAL), _AS_I),
    "IX": Layout("The source of attention labels", (v.OWN_LABELS, v.OTHER_LABELS, *_TRIVIAL), _AS_I),
    "X": Layout(
        "Procedure planning models",
        (v.GENERATE, v.SKIP_PLAN, v.SGAN, v.COSINE, v.RANDOM),
        RETRIEVAL,
        note="Generate-then-retrieve stands in for TIP, and Skip-Plan-style is our adaptation of Skip-Plan.",
    ),
    "XI": Layout("The agreement function", (*map(v.with_agreement, ("sim", "jsd", "cc")), *_TRIVIAL), _AS_I),
    "XII": Layout(
        "Decoding thresholds",
        (*(v.algorithm1_at(*pair) for pair in v.THRESHOLDS), v.OUR_DECODER, v.KEEP_ALL),
        ("Precision", "Recall", "F1", "Cyclic"),
        note="Algorithm 1 (lambda_d, lambda_r). Our decoder's thresholds are chosen on the split that chooses the "
        "epoch. Cyclic is the share of graphs with a cycle. The scoring is a reconstruction.",
    ),
}


def build(study: Study, name: str) -> Table:
    layout = LAYOUTS[name]
    headings, rows = (["Model", "Attention", "Mode"], _correlations) if name == "V" else (["Model", "Mode"], _rows)
    found = [row for variant in layout.variants for row in rows(study, layout, variant)]
    return Table(
        title=f"Table {name}. {layout.title}",
        headings=headings,
        columns=list(found[0].cells),
        rows=found,
        notes=_notes(study, layout),
    )


def _rows(study: Study, layout: Layout, variant: v.Variant) -> list[Row]:
    def cell(runs: Sequence[Evaluation], modality: Modality, metric: str) -> Cell:
        values = [run.rsum if metric == "RSUM" else run.figure(modality, metric).value for run in runs]
        return Cell.over(values, study.gaps.explain(runs[0], modality, metric))

    runs = study.evaluations(variant)
    parts = {"": runs}
    if layout.by_structure:
        parts = {f"{name} ": [run.only(sequential=flag) for run in runs] for name, flag in _STRUCTURES.items()}
    return [
        Row(
            labels=[variant.label, modality],
            cells={
                name + metric: cell(part, modality, metric) for name, part in parts.items() for metric in layout.metrics
            },
        )
        for modality in study.gaps.modalities
    ]


def _correlations(study: Study, layout: Layout, variant: v.Variant) -> list[Row]:
    runs, rows = study.evaluations(variant), []
    for attention, modality in product(layout.metrics, study.gaps.modalities):
        missing = "Too few such procedures differ in these figures."
        if math.isnan(runs[0].figure(modality, attention).value):
            missing = study.gaps.explain(runs[0], modality, attention)
        cells = {}
        for (structure, flag), metric in product(_STRUCTURES.items(), ("MRR", "IoU@0.5")):
            r, p = zip(*(pearson(run.only(sequential=flag), modality, attention, metric) for run in runs), strict=True)
            cells[f"{structure} {metric}"] = Cell.over(r, missing)
            cells[f"{structure} {metric} p"] = Cell.over([np.max(p)], missing)
        rows.append(Row(labels=[variant.label, attention, modality], cells=cells))
    return rows


def pearson(evaluation: Evaluation, modality: Modality, first: str, second: str) -> tuple[float, float]:
    """r and its p-value over procedures, or NaN."""
    outcomes = [o.values for o in evaluation.outcomes.get(modality, ()) if first in o.values and second in o.values]
    if len(outcomes) < 3:
        return math.nan, math.nan
    with warnings.catch_warnings(action="ignore"):  # A constant input gives NaN, which the table explains.
        found = pearsonr(*([np.mean(values[metric]) for values in outcomes] for metric in (first, second)))
    return float(found.statistic), float(found.pvalue)


def _notes(study: Study, layout: Layout) -> list[str]:
    splits, shown = study.splits, layout.variants
    data = f"{splits.report.parent.resolve().name}/{splits.report.name}"
    notes = [
        f"{'Small' if study.small else 'Full-size'} recipes on {data}; "
        + (f"mean and standard deviation of {len(study.seeds)} seeds." if len(study.seeds) > 1 else "one seed.")
    ]
    if study.changes:
        notes.append(f"Changed: {', '.join(f'{key}={value}' for key, value in study.changes.items())}.")
    if splits.report == splits.dev:
        notes.append("There is no test split, so the same split chose each run's epoch, which flatters trained models.")
    if not Gaps.of(study.training).labels:
        notes.append("The training data has no attention labels, so Intra is Base: `stepgraph data ground` makes some.")
    if set(layout.metrics) & {*INTRA_STEP, *INTER_STEP} and (sources := label_sources(study.procedures)):
        notes.append(f"Attention figures measure agreement with a model, not with people ({sources[0]}).")
    if v.OTHER_LABELS in shown:
        for variant, procedures in (
            (v.OWN_LABELS, study.training),
            (v.OTHER_LABELS, read_procedures(study.second_labels)),
        ):
            notes.append(f"{variant.label.capitalize()}: {next(iter(label_sources(procedures)), 'as in its file')}.")
    if v.SEQ_ATT in shown:
        notes.append("The SEQ models are reconstructions: the authors released none that gives these scores.")
    if v.CHAIN in shown:
        notes.append("The chain follows the order of the records, which the models do not see.")
    if "strict_CC" in layout.metrics:
        notes.append(FLAT_CC)
    return [*notes, *filter(None, [layout.note])]
