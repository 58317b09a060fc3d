"""What each change from SGAN earns, on dev.

    python benchmarks/ablations.py data runs/stepgraph-stages

The second folder holds the stages of the built-in model's training, whose first stage is reused. Each part that needs
training is compared in two short runs that differ in that part alone.
"""

import sys
from dataclasses import replace
from pathlib import Path

from stepgraph import Planner
from stepgraph.data.datasets import find_split, read_procedures
from stepgraph.evaluation import measures, tasks
from stepgraph.evaluation.answers import Answer, planner_answers, trivial_answers
from stepgraph.evaluation.cosine import SentenceEncoder
from stepgraph.graph.decode import Decoding, decode
from stepgraph.models.devices import mixed_precision
from stepgraph.runtime.scoring import Problem
from stepgraph.training.builtin.recipe import get_recipe
from stepgraph.training.builtin.sources import GRAPH_SETS, Sources
from stepgraph.training.builtin.stages import Stages

data, work = map(Path, sys.argv[1:3])
wikihow, proscript = (read_procedures(find_split(data / name, "dev")) for name in ("wikihow-graphs", "proscript"))
built_in, sources = Planner.load(), Sources.read(data)
pools, near = tasks.pool_tasks(wikihow), tasks.near_tasks(wikihow, SentenceEncoder())
scripts, shuffled, ordered = tasks.shuffled_tasks(proscript), tasks.shuffled_tasks(wikihow), tasks.guide_tasks(wikihow)


def show(change, measure, without, with_it):
    print(f"| {change} | {measure} | {without:.3f} | {with_it:.3f} |", flush=True)


def short_run(stage, changes, guides, measure, given=sources):
    stages = Stages(given, get_recipe("builtin", changes), work, None)
    if stage == "choose":
        stages.match()
    getattr(stages, stage)()
    with mixed_precision(stages.network.rarity.device):
        return measure(planner_answers(Planner(stages.network.scorer(Decoding(relevance=0.4))), guides)).value


def only(name, unlabelled=0, epochs=2):
    repeats = {each: int(each == name) for each in GRAPH_SETS}
    return {"linking": {"repeats": repeats, "unlabelled": unlabelled, "schedule": {"epochs": epochs}}}


print("| Change | Measure | Without | With |\n|---|---|--:|--:|")
plain, tuned = (measures.mrr(trivial_answers("cosine", pools, e)).value for e in (SentenceEncoder(), built_in.scorer))
show("the encoder is fine-tuned", "MRR of its cosine", plain, tuned)
show("candidates inform one another", "MRR", tuned, measures.mrr(planner_answers(built_in, pools)).value)
without, with_it = (measures.edge_score(planner_answers(built_in, each), "f1").value for each in (shuffled, ordered))
show("the author's order is seen", "edge F1, wikihow-graphs", without, with_it)

guides = built_in.scorer.dependencies([Problem(task.goal, task.steps) for task in shuffled])
plainly = [
    decode(found.before, [step.content for step in task.steps]) for task, found in zip(shuffled, guides, strict=True)
]
answers = [Answer(task, task.own, graph) for task, graph in zip(shuffled, plainly, strict=True)]
without, with_it = (measures.pairs_kept(each).value for each in (answers, planner_answers(built_in, shuffled)))
show("the decoder seeks a whole order", "true pairs kept, shuffled wikihow-graphs", without, with_it)

choices = [{"choosing": {"on_topic": share, "schedule": {"epochs": 1}}} for share in (0, 0.45)]
show(
    "on-topic distractors (short)",
    "F1 among near goals",
    *(short_run("choose", c, near, measures.step_score) for c in choices),
)

whole = short_run("link", only("proscript"), scripts, measures.end_edge_score)
for change, design in (("steps see steps", {"steps_see_steps": False}), ("pairs see pairs", {"pair_rounds": 0})):
    without = short_run("link", only("proscript") | {"design": design}, scripts, measures.end_edge_score)
    show(f"{change} (short)", "edge F1, proscript", without, whole)

few = replace(sources, train=sources.train | {"wikihow-graphs": sources.train["wikihow-graphs"][:800]}, digest="few")
taught = (short_run("link", only("wikihow-graphs", n, 3), shuffled, measures.plan_score, few) for n in (0, 2500))
show("self-labelled guides (short)", "F1 of steps and pairs, shuffled wikihow-graphs", *taught)
