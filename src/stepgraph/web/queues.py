"""Annotation queues: the procedures of a data set, the one that the model is least sure of first."""

import threading
import time
from collections.abc import Collection
from itertools import islice
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from stepgraph.data.datasets import find_split, stream_procedures
from stepgraph.data.records import Procedure
from stepgraph.errors import StepgraphError
from stepgraph.graph.plans import PlanData
from stepgraph.planner import Request
from stepgraph.progress import log
from stepgraph.training.teaching import as_text
from stepgraph.web.batching import Lanes
from stepgraph.web.refusals import Refusal

MOST_PROCEDURES = 5_000


class Offer(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    id: str
    goal: str
    steps: int
    doubtful_pairs: int
    doubt: float
    """How near the model's doubtful pairs are to a coin toss (1 each at most), added up and divided by the steps."""


class Offers(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    total: int
    scored: int
    """Scoring goes on in the background until this reaches `total`."""
    checked: int
    unreadable: list[str]
    """Why the model could not arrange some procedures."""
    offers: list[Offer]


def doubt(plan: PlanData) -> float:
    return round(sum(1 - abs(2 * pair.confidence - 1) for pair in plan.doubts) / len(plan.steps), 4)


def request_for(procedure: Procedure) -> Request:
    return Request(procedure.goal, procedure.steps, select=False, ordered=procedure.ordered)


class Queue:
    """Scores on first use and again after a change of model, one procedure at a time, so that plans come first."""

    def __init__(self, path: Path, lanes: Lanes) -> None:
        path = find_split(path, "train")
        self.procedures: dict[str, Procedure] = {}
        for number, procedure in enumerate(islice(stream_procedures(path), MOST_PROCEDURES + 1)):
            if number == MOST_PROCEDURES:
                log.warning("The queue holds the first %s procedures of %s: split it for the rest.", number, path)
            elif self.procedures.setdefault(procedure.id, procedure) is not procedure:
                raise StepgraphError(f"{path} has two procedures with the id {procedure.id!r}: rename one.")
        self._lanes, self._lock = lanes, threading.Lock()
        self._model: str | None = None
        self._scores: list[Offer | str] = []

    def offers(self, model: str, checked: Collection[str], count: int) -> Offers:
        with self._lock:
            if model != self._model:
                self._model, self._scores = model, []
                threading.Thread(target=self._score, args=(self._scores,), daemon=True).start()
            scores = list(self._scores)
        open_offers = [offer for offer in scores if isinstance(offer, Offer) and offer.id not in checked]
        return Offers(
            total=len(self.procedures),
            scored=len(scores),
            checked=sum(identifier in checked for identifier in self.procedures),
            unreadable=[reason for reason in scores if isinstance(reason, str)][:count],
            offers=sorted(open_offers, key=lambda offer: -offer.doubt)[:count],
        )

    def close(self) -> None:
        self._scores = []

    def _score(self, scores: list[Offer | str]) -> None:
        procedures = list(self.procedures.values())
        while scores is self._scores and len(scores) < len(procedures):
            procedure = procedures[len(scores)]
            try:
                plan = self._lanes.submit(request_for(as_text(procedure))).result()
            except Refusal:
                time.sleep(1)
            except StepgraphError as error:
                scores.append(f"{procedure.id}: {error}")
            else:
                sizes = {"steps": len(plan.steps), "doubtful_pairs": len(plan.doubts)}
                scores.append(Offer(id=procedure.id, goal=procedure.goal, doubt=doubt(plan), **sizes))
