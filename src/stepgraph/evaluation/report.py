"""One data set's report: the paper's metrics on pools, and the plans that users get, beside the trivial predictors."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from stepgraph.data.pools import Pool
from stepgraph.data.records import Procedure
from stepgraph.evaluation import measures
from stepgraph.evaluation.adapters import ScorerPools, TrivialPools
from stepgraph.evaluation.answers import TRIVIAL, Answer, planner_answers, trivial_answers
from stepgraph.evaluation.cosine import TextEncoder
from stepgraph.evaluation.measures import Answers
from stepgraph.evaluation.pooled import Evaluation
from stepgraph.evaluation.predictions import Job
from stepgraph.evaluation.tables import Cell, Row, Table
from stepgraph.evaluation.tasks import Task, guide_tasks, shuffled_tasks, tasks_of_pools
from stepgraph.metrics.figures import Figure
from stepgraph.metrics.scores import MODALITIES, Modality, PoolScorer
from stepgraph.planner import Planner
from stepgraph.progress import track
from stepgraph.runtime.processes import share_lazily

RETRIEVAL = ("MRR", "R@1", "R@5", "R@10", "RSUM")
DEPENDENCY = ("AUC", "AUPR", "IoU@0.25", "IoU@0.5", "IoU@0.75")
INTRA_STEP = ("CC", "SIM", "KLD", "strict_CC")
INTER_STEP = ("S_in", "S_out", "S_all")
NO_EDGES = "The data has no `edges`."
NO_ENCODER = "No sentence encoder was at hand (--encoder)."
FLAT_CC = "The paper's CC is 1 wherever attention or label is constant; strict_CC gives nothing for that."
TRIVIAL_NOTE = "Trivial predictors: random, constant, a chain in the given order, and a plain encoder's cosine."

_EDGES: dict[str, Callable[[Answers], Figure]] = {
    "edge P": partial(measures.edge_score, part="precision"),
    "edge R": partial(measures.edge_score, part="recall"),
    "edge F1": measures.edge_score,
}
_PLAN = {"MRR": measures.mrr, "step F1": measures.step_score, "steps+pairs F1": measures.plan_score, **_EDGES}
_ARRANGE = _EDGES | {
    "with ends F1": measures.end_edge_score,
    "pair macro-F1": measures.pair_macro_f1,
    "pairs kept": measures.pairs_kept,
}
_TITLES: dict[Job, str] = {
    "plan": "Plans from pools",
    "arrange": "Guides arranged as the records list them",
    "shuffled": "Ordered guides arranged after shuffling",
}


def jobs_of(procedures: Sequence[Procedure], pools: Sequence[Pool]) -> dict[Job, list[Task]]:
    jobs: dict[Job, list[Task]] = {
        "plan": tasks_of_pools(pools),
        "arrange": guide_tasks(procedures),
        "shuffled": shuffled_tasks(procedure for procedure in procedures if procedure.ordered),
    }
    return {job: tasks for job, tasks in jobs.items() if tasks}


def can_plan(planner: Planner, pool: Pool) -> bool:
    """Some baselines only rank steps."""
    scorer = planner.scorer
    return not (isinstance(scorer, PoolScorer) and any(s.ranks_only for s in scorer.score_pool(pool).values()))


def answer_jobs(planner: Planner, jobs: Mapping[Job, Sequence[Task]]) -> dict[Job, list[Answer]]:
    return {job: planner_answers(planner, tasks) for job, tasks in jobs.items()}


def plan_tables(systems: Mapping[str, Mapping[Job, Sequence[Answer]]], encoder: TextEncoder | None) -> list[Table]:
    """A table for each job that any of the systems answered."""
    tables = []
    for job, title in _TITLES.items():
        answers = {name: answered[job] for name, answered in systems.items() if job in answered}
        if not answers:
            continue
        tasks = [answer.task for answer in next(iter(answers.values()))]
        columns = _PLAN if job == "plan" else _ARRANGE
        answers |= {
            kind: trivial_answers(kind, tasks, encoder) for kind in TRIVIAL if job == "plan" or kind != "cosine"
        }
        rows = []
        for name, given in answers.items():
            unranked = NO_ENCODER if name == "cosine" else "It gives no ranking."
            cells = {c: Cell.of(score(given), unranked if c == "MRR" else NO_EDGES) for c, score in columns.items()}
            rows.append(Row(labels=[name], cells=cells))
        tables.append(Table(title=f"{title} (n = {len(tasks)})", headings=["Model"], columns=list(columns), rows=rows))
    return tables


@dataclass(frozen=True)
class Gaps:
    """What the data lacks, which explains most empty cells."""

    modalities: Sequence[Modality]
    edges: bool
    labels: Sequence[Modality]

    @classmethod
    def of(cls, procedures: Sequence[Procedure]) -> "Gaps":
        steps = [step for procedure in procedures for step in procedure.steps]
        labels: dict[Modality, str] = {"image": "boxes", "text": "spans"}
        return cls(
            [modality for modality in MODALITIES if any(getattr(step, modality) for step in steps)],
            any(procedure.edges is not None for procedure in procedures),
            [modality for modality in MODALITIES if any(getattr(step, labels[modality]) is not None for step in steps)],
        )

    def explain(self, evaluation: Evaluation, modality: Modality, metric: str) -> str:
        """Why `evaluation` has no such figure."""
        if modality not in evaluation.outcomes:
            return f"It does not read {'pictures here' if modality == 'image' else 'text'}."
        if metric in INTRA_STEP:
            field = "boxes" if modality == "image" else "spans"
            return "It has no attention to compare." if modality in self.labels else f"The data has no `{field}`."
        if not evaluation.outcomes[modality]:
            return "The data has no such procedure."
        if not self.edges:
            return NO_EDGES
        if not any("IoU@0.5" in outcome.values for outcome in evaluation.outcomes[modality]):
            return "It only ranks steps."
        if metric in INTER_STEP:
            return "It scores pairs only among the steps that belong, and this figure needs every pair of the pool."
        return "The procedures are too short."


def evaluate_beside_trivial(
    scorers: Mapping[str, PoolScorer], pools: Sequence[Pool], encoder: TextEncoder | None
) -> dict[str, Evaluation]:
    """The trivial predictors' attention lies over the positions of the first scorer's."""
    trivial = {kind: TrivialPools(kind, encoder) for kind in TRIVIAL}
    evaluations = {name: Evaluation() for name in (*scorers, *trivial)}
    scored = share_lazily(lambda pool: {name: scorer.score_pool(pool) for name, scorer in scorers.items()}, pools)
    for pool, scores in zip(track(pools, "Scoring pools"), scored, strict=True):
        like = next(iter(scores.values()), None)
        for name, found in (scores | {kind: each.score_pool(pool, like) for kind, each in trivial.items()}).items():
            evaluations[name].add(pool, found)
    return evaluations


def pool_tables(planners: Mapping[str, Planner], pools: Sequence[Pool], encoder: TextEncoder | None) -> list[Table]:
    """The paper's four groups of metrics. A group that the data cannot fill at all becomes a note."""
    scorers = {n: p.scorer if isinstance(p.scorer, PoolScorer) else ScorerPools(p.scorer) for n, p in planners.items()}
    evaluations = evaluate_beside_trivial(scorers, pools, encoder)
    summaries = {name: evaluation.summary() for name, evaluation in evaluations.items()}
    gaps = Gaps.of([procedure for pool in pools for procedure in pool.scored])

    def cell(name: str, modality: Modality, metric: str) -> Cell:
        evaluation = evaluations[name]
        missing = NO_ENCODER if name == "cosine" and not encoder else gaps.explain(evaluation, modality, metric)
        if modality in evaluation.outcomes and metric in ("RSUM", "median_rank"):
            return Cell(value=evaluation.rsum if metric == "RSUM" else summaries[name][modality][metric])
        return Cell.of(evaluation.figure(modality, metric), missing)

    def table(title: str, metrics: Sequence[str], notes: list[str]) -> Table:
        rows = [
            Row(labels=[name, modality], cells={metric: cell(name, modality, metric) for metric in metrics})
            for modality in gaps.modalities
            for name in evaluations
            if name != "cosine" or ("MRR" in metrics and modality == "text")
        ]
        return Table(title=title, headings=["Model", "Mode"], columns=list(metrics), rows=rows, notes=notes)

    smallest = min(len(pool.procedures) for pool in pools)
    notes = [TRIVIAL_NOTE, f"Each pool holds the steps of {smallest} procedure{'s' * (smallest > 1)}."]
    if smallest == 1:
        notes.append("With no other procedure's steps as distractors, retrieval figures mean little.")
    if not gaps.edges:
        notes.append("The data has no `edges`, so dependencies are not scored.")
    if not gaps.labels:
        notes.append("The data has no `spans` or `boxes`, so attention inside steps is not scored.")
    tables = [table("Retrieval", (*RETRIEVAL, "mean_rank", "median_rank"), notes)]
    if gaps.edges:
        note = "Models do not see the order of the steps here; the chain does, where the records are in order."
        tables.append(table("Dependencies among the true steps", (*DEPENDENCY, *INTER_STEP), [note]))
    if gaps.labels:
        tables.append(table("Attention inside steps", INTRA_STEP, [FLAT_CC]))
    return tables
