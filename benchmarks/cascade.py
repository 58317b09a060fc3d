"""What the sketch costs on large pools: plans with it, beside plans for which the encoder read every candidate.

python benchmarks/cascade.py data/wikihow
"""

import random
import sys
from pathlib import Path

import numpy as np

from stepgraph import Planner
from stepgraph.data.datasets import find_split, read_procedures
from stepgraph.runtime.joint.scorer import DISCARDED
from stepgraph.runtime.scoring import Problem

GOALS = 200
scorer = Planner.load().scorer
procedures = read_procedures(find_split(Path(sys.argv[1]), "dev"))
texts = sorted({step.text for procedure in procedures for step in procedure.steps})
vectors, dice = dict(zip(texts, scorer.embed(texts), strict=True)), random.Random(0)

print("| Pool | True steps on the shortlist: encoder | sketch | F1 of the chosen steps: encoder | sketch | keep all |")
print("|--:" * 6 + "|")
for size in (300, 1000, 5000):
    rows = []
    for procedure in procedures[:: len(procedures) // GOALS][:GOALS]:
        strangers = [step for other in procedures if other.family != procedure.family for step in other.steps]
        start, count = dice.randrange(len(strangers) - size), len(procedure.steps)
        pool = [*procedure.steps, *strangers[start : start + size - count]]
        words = [step.text for step in pool]
        exact = scorer.relevance_from(procedure.goal, words, np.array([vectors[text] for text in words]))
        both = np.array([exact, scorer.relevance([Problem(procedure.goal, pool)])[0].scores])
        chosen = both >= scorer.decoding.relevance
        scores = 2 * chosen[:, :count].sum(1) / (chosen.sum(1) + count)
        rows.append([*(both[:, :count] >= DISCARDED).mean(1), *scores, 2 * count / (size + count)])
    print(f"| {size:,} | {' | '.join(f'{figure:.3f}' for figure in np.mean(rows, 0))} |", flush=True)
