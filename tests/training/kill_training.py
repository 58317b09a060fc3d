"""Train `recipe.json` on `data.jsonl` twice: once whole, and once killed at ten random moments.

Each attempt is a fork of this process, which saves importing everything again. A moment is a number of function
calls, not of seconds, so it falls within the run however busy the machine is.
"""

import logging
import os
import random
import signal
import sys
from itertools import count, pairwise
from pathlib import Path

import torch

from stepgraph.training import run
from stepgraph.training.recipes import Recipe

torch.set_num_threads(1)
logging.basicConfig(level=logging.INFO)
recipe, fit = Recipe.model_validate_json(Path("recipe.json").read_text()), run.fit


def train(out, killed_at=None):
    """Return the number of calls from the start of the training loop to the end."""
    calls = count()

    def watch(frame, event, argument):
        if next(calls) == killed_at:
            os.kill(os.getpid(), signal.SIGKILL)

    def watched_fit(*arguments):
        sys.settrace(watch)
        return fit(*arguments)

    run.fit = watched_fit
    run.train(recipe, "data.jsonl", out, dev="data.jsonl", device="cpu")
    sys.settrace(None)
    return next(calls)


run.train(recipe.changed({"schedule.epochs": 1}), "data.jsonl", "warm-up", device="cpu")
moments = sorted(random.Random(0).sample(range(train("whole")), 10))
for earlier, later in pairwise([0, *moments]):
    if (child := os.fork()) == 0:
        train("broken", later - earlier)
        os._exit(0)
    ending = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    logging.info("The attempt %s.", "was killed" if ending == -signal.SIGKILL else f"ended with {ending}")
train("broken")
