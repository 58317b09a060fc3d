"""Scores a multilingual model on eight tasks in four languages. The tasks are model-written and model-translated.

python benchmarks/languages.py MODEL
"""

import sys
from pathlib import Path

from stepgraph import Planner
from stepgraph.data.datasets import read_procedures
from stepgraph.evaluation import measures, tasks
from stepgraph.evaluation.answers import planner_answers, trivial_answers

planner, here = Planner.load(sys.argv[1]), Path(__file__).parent
translated = read_procedures(here / "everyday-translated.jsonl")
languages = {"en": [p for p in read_procedures(here / "everyday.jsonl") if p.id in {p.id for p in translated}]}
for procedure in translated:
    languages.setdefault(procedure.language, []).append(procedure)

print(
    "| Language | MRR | F1 of the chosen steps | Shuffled: true pairs kept | Ordered: edge F1 |\n|---|--:|--:|--:|--:|"
)
for language, procedures in [("trivial", languages["en"]), *languages.items()]:
    pools, shuffled, ordered = (
        trivial_answers("chain", each) if language == "trivial" else planner_answers(planner, each)
        for each in (tasks.pool_tasks(procedures), tasks.shuffled_tasks(procedures), tasks.guide_tasks(procedures))
    )
    ranked = trivial_answers("random", tasks.pool_tasks(procedures)) if language == "trivial" else pools
    figures = (
        measures.mrr(ranked),
        measures.step_score(pools),
        measures.pairs_kept(shuffled),
        measures.edge_score(ordered, "f1"),
    )
    print(f"| {language} | {' | '.join(f'{figure.value:.2f}' for figure in figures)} |")
