"""Fine-tuning a model of the built-in kind on a few procedures of a user's own."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor

from stepgraph.data.records import Procedure
from stepgraph.errors import StepgraphError
from stepgraph.models.devices import choose_device
from stepgraph.models.joint.network import JointNetwork
from stepgraph.runtime.folder import check_destination, read_config
from stepgraph.runtime.joint.settings import FINDING_TOKENS
from stepgraph.training.builtin.calibration import kept_cautious
from stepgraph.training.builtin.choosing import ChoosingObjective
from stepgraph.training.builtin.corpus import Corpus
from stepgraph.training.builtin.linking import Example, LinkingObjective, examples_of
from stepgraph.training.builtin.recipe import Choosing, Linking
from stepgraph.training.trainer import Schedule, fit


class Tuning(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    epochs: int = Field(6, ge=1)
    rate: float = Field(5e-5, gt=0)
    """For the encoder that reads the steps together."""
    head_rate: float = Field(2e-4, gt=0)
    """For the pair network."""
    choosing_rate: float = Field(1e-4, ge=0)
    """For the set network, which learns only where steps were dropped from a plan."""
    ordered: float = Field(0.75, ge=0, le=1)
    """How often a guide that has an author's order is shown with it."""
    seed: int = 0


class _Watched(LinkingObjective):
    report: Callable[[float], None] | None = None

    def losses(self, piece: list[Example], epoch: int) -> dict[str, Tensor]:
        if self.report:
            self.report(epoch / self.settings.schedule.epochs)
        return super().losses(piece, epoch)


def fine_tune(
    base: Path,
    procedures: Sequence[Procedure],
    out: Path,
    *,
    held_back: Sequence[Procedure] = (),
    tuning: Tuning | None = None,
    device: str | None = None,
    overwrite: bool = False,
    on_progress: Callable[[float], None] | None = None,
) -> None:
    """Write to `out` the model `base`, taught these procedures' graphs, marked words and dropped steps.

    The encoder of single texts stays as it is, so libraries made with `base` need no new encoding. `held_back`
    procedures can only make the model more cautious.
    """
    tuning = tuning or Tuning()
    check_destination(out, overwrite=overwrite)
    config, network = read_config(base), JointNetwork.load(base).to(choose_device(device))
    examples = examples_of([procedure for procedure in procedures if procedure.edges is not None], network.vocabulary)
    if not examples:
        raise StepgraphError("No procedure has `edges` and two steps with text, so there is nothing to teach.")
    schedule = Schedule(epochs=tuning.epochs, curve="linear", warmup=0.1, clip=1.0, seed=tuning.seed)
    settings = Linking(
        schedule=schedule,
        rate=tuning.rate,
        head_rate=tuning.head_rate,
        ordered=tuning.ordered,
        pieces=1,
        mixed=0.0,
        other_goal=0.0,
    )
    objective = _Watched(network, [examples], [], settings)
    objective.report = on_progress
    fit(objective, schedule, None, "Teaching")
    if tuning.choosing_rate and any(procedure.distractors for procedure in procedures):
        _teach_choices(network, procedures, tuning.choosing_rate, schedule)
    taught = [*config.training.get("taught", []), {"procedures": len(procedures), **tuning.model_dump()}]
    decoding = kept_cautious(network.scorer(config.decoding), held_back)
    network.save(out, decoding, config.training | {"taught": taught}, graphs=base, overwrite=overwrite, dither=True)


def _teach_choices(network: JointNetwork, procedures: Sequence[Procedure], rate: float, schedule: Schedule) -> None:
    """Each procedure's dropped steps enter the corpus as a family of their own, which joins every pool of its goal."""
    rejects = {number: p for number, p in enumerate(procedures) if p.distractors}
    dropped = [Procedure(id="", goal=p.goal, steps=p.distractors or [], group=f"\0{n}") for n, p in rejects.items()]
    corpus = Corpus.of([*procedures, *dropped], network.vocabulary, FINDING_TOKENS)
    vectors = network.scorer().encode(corpus.tokens)
    schedule = schedule.model_copy(update={"mixed_precision": False})
    objective = ChoosingObjective(network, corpus, vectors, vectors, Choosing(schedule=schedule, rate=rate))
    objective.members = np.arange(len(procedures))
    objective.rejects = {number: len(procedures) + place for place, number in enumerate(rejects)}
    fit(objective, schedule, None, "Teaching which steps belong")
