"""The one training loop. What is learned, and from what, is an `Objective`'s business.

An update is a few independent pieces whose gradients add up. Each piece runs under a seed of its own, so a run
gives the same weights whether it is resumed, or shared among several processes, or neither.
"""

import json
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Generic, Literal, Protocol, TypeVar

import numpy as np
import torch
from accelerate import PartialState
from accelerate.utils import broadcast_object_list, reduce
from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor, nn

from stepgraph.errors import StepgraphError
from stepgraph.files import write_file
from stepgraph.models.devices import mixed_precision
from stepgraph.progress import log, track
from stepgraph.training.checkpoint import Checkpoint

Piece = TypeVar("Piece")


class Schedule(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    epochs: int = Field(ge=1)
    weight_decay: float = 1e-4
    curve: Literal["cosine", "linear", "step"] = "cosine"
    """How the rates fall. "step" divides them by 10 after three fifths of the run."""
    warmup: float = 0.0
    """The share of the run over which the rates first rise."""
    ramp_loss: bool = False
    """Scale the loss up from 0 during the first epoch, as the paper's code does."""
    clip: float | None = None
    mixed_precision: bool = True
    """Use bfloat16 where the device is fast at it."""
    seed: int = 0
    checkpoint_seconds: float = 120


class Objective(Protocol, Generic[Piece]):
    @property
    def network(self) -> nn.Module: ...

    def parameter_groups(self) -> list[dict[str, Any]]:
        """AdamW groups, each with `params` and `lr`."""

    def updates(self, epoch: int) -> Sequence[Sequence[Piece]]:
        """The updates of one epoch, counted from 0. The same on every call and in every process."""

    def losses(self, piece: Piece, epoch: int) -> dict[str, Tensor]:
        """Named terms, which are added up. Draw random numbers from PyTorch's global generator only."""

    def validate(self, epoch: int) -> dict[str, float]:
        """Figures on held-back data. The epoch with the highest "score" is kept; without one, the last."""


@dataclass
class Position:
    epoch: int = 0
    update: int = 0
    best_score: float = -math.inf
    seconds: float = 0.0


def fit(
    objective: Objective[Piece], schedule: Schedule, work: Path | None, name: str = "Training"
) -> list[dict[str, float]]:
    """Train in place, end on the best epoch's weights, and return each epoch's figures.

    `work` keeps a checkpoint and `curves.jsonl`. Calling again with the same folder resumes, or returns at once
    if the run was finished; making sure that it is the same run is up to the caller.
    """
    network = objective.network
    on_cpu = next(network.parameters()).device.type == "cpu"
    processes = PartialState(cpu=on_cpu)
    optimiser = torch.optim.AdamW(objective.parameter_groups(), weight_decay=schedule.weight_decay, fused=True)
    rates = [group["lr"] for group in optimiser.param_groups]
    checkpoint = Checkpoint(work if work is None else work / "checkpoint.safetensors", network, optimiser)
    stored = checkpoint.restore() or {"position": {}, "curves": []}
    at, curves = Position(**stored["position"]), stored["curves"]
    sums: dict[str, float] = stored.get("sums", {})
    saved_at = counted_at = time.monotonic()
    if stored["position"] and at.epoch < schedule.epochs:
        log.info("%s resumes at epoch %d, update %d.", name, at.epoch + 1, at.update)

    def save() -> None:
        nonlocal saved_at
        if work and processes.is_main_process:
            checkpoint.save(
                {"position": asdict(at), "curves": curves, "sums": sums}, finished=at.epoch == schedule.epochs
            )
            write_file(work / "curves.jsonl", "".join(json.dumps(row) + "\n" for row in curves), overwrite=True)
        saved_at = time.monotonic()

    while at.epoch < schedule.epochs:
        updates = objective.updates(at.epoch)
        if not updates:
            raise StepgraphError("There is too little data for even one update: add procedures.")
        network.train()
        for _ in track(range(at.update, len(updates)), f"{name}, epoch {at.epoch + 1}/{schedule.epochs}"):
            factor = _rate(schedule, (at.epoch + at.update / len(updates)) / schedule.epochs, len(updates))
            for group, rate in zip(optimiser.param_groups, rates, strict=True):
                group["lr"] = rate * factor
            weight = (at.update + 1) / len(updates) if schedule.ramp_loss and at.epoch == 0 else 1.0
            for term, value in _backward(objective, updates[at.update], schedule, at, weight, processes):
                sums[term] = sums.get(term, 0.0) + value / len(updates)
            _step(optimiser, schedule, processes)
            at.update += 1
            now = time.monotonic()
            at.seconds, counted_at = at.seconds + now - counted_at, now
            if now - saved_at > schedule.checkpoint_seconds:
                save()
        network.eval()
        with torch.no_grad():
            figures = broadcast_object_list([objective.validate(at.epoch)])[0]
        losses = {f"loss/{term}": value for term, value in _gather(sums, processes).items()}
        curves.append({"epoch": at.epoch + 1, "seconds": round(at.seconds, 1), **losses, **figures})
        if processes.is_main_process:
            log.info("%s: %s", name, ", ".join(f"{key} {value:.4g}" for key, value in curves[-1].items()))
        if figures.get("score", -math.inf) > at.best_score:
            at.best_score = figures["score"]
            checkpoint.mark_best()
        at.epoch, at.update, sums = at.epoch + 1, 0, {}
        if at.epoch == schedule.epochs:
            checkpoint.return_to_best()
        if at.epoch == schedule.epochs or time.monotonic() - saved_at > schedule.checkpoint_seconds / 10:
            save()
    network.eval()
    processes.wait_for_everyone()
    return list(curves)


def _rate(schedule: Schedule, done: float, updates: int) -> float:
    if done < schedule.warmup:
        return min(1.0, (done + 1 / (updates * schedule.epochs)) / schedule.warmup)
    done = (done - schedule.warmup) / (1 - schedule.warmup)
    if schedule.curve == "step":
        return 1.0 if done < 0.6 else 0.1
    return 1 - done if schedule.curve == "linear" else (1 + math.cos(math.pi * done)) / 2


def _backward(
    objective: Objective[Piece],
    pieces: Sequence[Piece],
    schedule: Schedule,
    at: Position,
    weight: float,
    processes: PartialState,
) -> Iterator[tuple[str, float]]:
    """Add up the gradients of this process's share of the pieces, yielding each term of the loss."""
    device = next(objective.network.parameters()).device
    for number in range(processes.process_index, len(pieces), processes.num_processes):
        seed = np.random.SeedSequence([schedule.seed, at.epoch, at.update, number]).generate_state(1)[0]
        torch.manual_seed(int(seed))
        with mixed_precision(device, schedule.mixed_precision):
            terms = objective.losses(pieces[number], at.epoch)
        total = torch.stack(list(terms.values())).sum()
        if not torch.isfinite(total):
            raise StepgraphError(f"The loss became {total.item()} in epoch {at.epoch + 1}: lower the learning rate.")
        (total * weight).backward()
        yield from ((term, value.item()) for term, value in terms.items())


def _step(optimiser: torch.optim.Optimizer, schedule: Schedule, processes: PartialState) -> None:
    parameters = [parameter for group in optimiser.param_groups for parameter in group["params"]]
    if processes.num_processes > 1:
        # A parameter that no process used must keep no gradient, or AdamW would decay it where one process does not.
        used = reduce(torch.tensor([p.grad is not None for p in parameters], device=parameters[0].device).int(), "sum")
        shared = [parameter for parameter, count in zip(parameters, used.tolist(), strict=True) if count]
        flat = torch.cat([(torch.zeros_like(p) if p.grad is None else p.grad).flatten() for p in shared])
        for parameter, part in zip(shared, reduce(flat, "sum").split([p.numel() for p in shared]), strict=True):
            parameter.grad = part.view_as(parameter)
    if schedule.clip:
        nn.utils.clip_grad_norm_(parameters, schedule.clip, foreach=True)
    optimiser.step()
    optimiser.zero_grad()


def _gather(sums: dict[str, float], processes: PartialState) -> dict[str, float]:
    from accelerate.utils import gather_object

    parts = gather_object([sums]) if processes.num_processes > 1 else [sums]
    return {term: sum(part.get(term, 0.0) for part in parts) for part in parts for term in part}
