"""Train `recipe.json` on `data.jsonl` twice: once whole, and once killed at ten random moments.

Each attempt is a fork of this process, which saves importing everything again. A timer of processor time kills it
with a signal that it has no handler for, so the moments fall within the run however busy the machine is.
"""

import logging
import os
import random
import signal
import time
from pathlib import Path

import torch

from stepgraph.training import run
from stepgraph.training.recipes import Recipe

torch.set_num_threads(1)
logging.basicConfig(level=logging.INFO)
recipe = Recipe.model_validate_json(Path("recipe.json").read_text())
fit, seconds = run.fit, []


def train(out):
    run.train(recipe, "data.jsonl", out, dev="data.jsonl", device="cpu")


def timed_fit(*arguments):
    began = time.process_time()
    curves = fit(*arguments)
    seconds.append(time.process_time() - began)
    return curves


def doomed_fit(*arguments):
    signal.setitimer(signal.ITIMER_PROF, delay)
    return fit(*arguments)


run.fit = timed_fit
run.train(recipe.changed({"schedule.epochs": 1}), "data.jsonl", "warm-up", device="cpu")
train("whole")
run.fit, moments = doomed_fit, random.Random(0)
for _ in range(10):
    delay = moments.uniform(0.04, 0.2) * seconds[-1]
    if (child := os.fork()) == 0:
        train("broken")
        os._exit(0)
    ending = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    print("killed" if ending == -signal.SIGPROF else ending, flush=True)
run.fit = fit
train("broken")
