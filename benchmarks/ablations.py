"""What each change from SGAN earns, on dev.

    python benchmarks/ablations.py data runs/stepgraph-stages

The second folder holds the stages of the built-in model's training, which are reused. A part that would need
them trained again is compared in two short runs that differ in that part alone.
"""

import sys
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


def measured(stages, guides, measure):
    with mixed_precision(stages.network.rarity.device):
        planner = Planner(stages.network.scorer(Decoding(relevance=0.4, before_ordered=0.4)))
        return measure(planner_answers(planner, guides)).value


def trained(changes, *names):
    stages = Stages(sources, get_recipe("builtin", changes), work, None)
    for name in names:
        getattr(stages, name)()
    return stages


def short_chooser(design=None, **choosing):
    changes = {"design": design or {}, "choosing": {"schedule": {"epochs": 1}, **choosing}}
    stages = trained(changes, "match", "group", "gather_topics", "choose")
    return measured(stages, pools, measures.mrr), measured(stages, near, measures.step_score)


def short_reader(**design):
    repeats = dict.fromkeys(GRAPH_SETS, 0) | {"proscript": 1, "written-scripts": 1}
    changes = {"design": design, "linking": {"repeats": repeats, "unlabelled": 0, "schedule": {"epochs": 2}}}
    return measured(trained(changes, "link"), scripts, measures.end_edge_score)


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

stages = trained({}, "link")
jobs = {"ordered wikihow-graphs": (ordered, measures.edge_score), "proscript": (scripts, measures.end_edge_score)}
linked = [measured(stages, *job) for job in jobs.values()]
without = measured(stages, shuffled, measures.plan_score)
stages.practise()
with_it = measured(stages, shuffled, measures.plan_score)
show("practice on self-labelled guides", "F1 of steps and pairs, shuffled wikihow-graphs", without, with_it)
stages.polish()
final = [measured(stages, *job) for job in jobs.values()]
for name, without, with_it in zip(jobs, linked, final, strict=True):
    show("practice, then our own data", f"edge F1, {name}", without, with_it)
stages.network.reader.keep_steps_apart()
apart = measured(stages, scripts, measures.end_edge_score)
show("steps see steps (switched off after training)", "edge F1, proscript", apart, final[-1])

mrr, near_f1 = short_chooser()
show("the topic table (short)", "MRR", short_chooser({"topic_width": 0})[0], mrr)
show("on-topic distractors (short)", "F1 among near goals", short_chooser(on_topic=0)[1], near_f1)

whole = short_reader()
show("steps see steps (short)", "edge F1, proscript", short_reader(steps_see_steps=False), whole)
show("pairs see pairs (short)", "edge F1, proscript", short_reader(pair_rounds=0), whole)
