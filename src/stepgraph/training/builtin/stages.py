"""The built-in model's training, stage by stage. Each stage resumes, and is reused while its inputs stay the same."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import PartialState
from pydantic import BaseModel

from stepgraph.files import atomic
from stepgraph.graph.orders import Floats
from stepgraph.models.devices import choose_device, mixed_precision
from stepgraph.models.joint.export import export_graphs
from stepgraph.models.joint.network import JointNetwork
from stepgraph.progress import log
from stepgraph.runtime.folder import check_destination
from stepgraph.runtime.joint.settings import FINDING_TOKENS
from stepgraph.training.builtin.calibration import calibrate
from stepgraph.training.builtin.choosing import ChoosingObjective, SketchObjective
from stepgraph.training.builtin.corpus import Corpus
from stepgraph.training.builtin.linking import LinkingObjective, examples_of
from stepgraph.training.builtin.matching import MatchingObjective
from stepgraph.training.builtin.recipe import Recipe, get_recipe
from stepgraph.training.builtin.sources import Sources
from stepgraph.training.builtin.unlabelled import unlabelled_shares
from stepgraph.training.trainer import Objective, Schedule, fit


class Stages:
    def __init__(self, sources: Sources, recipe: Recipe, work: Path, device: str | None) -> None:
        self.sources, self.recipe, self.work = sources, recipe, work
        torch.manual_seed(0)
        self.network = JointNetwork.pretrained(recipe.design).to(choose_device(device))
        self.curves: dict[str, dict[str, float]] = {}

    def folder(self, stage: str, *inputs: object) -> Path:
        """Where a stage keeps its work: another recipe or other data means another folder."""
        facts = [self.sources.digest, self.recipe.design.encoder, *inputs]
        text = json.dumps([fact.model_dump() if isinstance(fact, BaseModel) else fact for fact in facts])
        return self.work / f"{stage}-{hashlib.sha256(text.encode()).hexdigest()[:8]}"

    def run(self, stage: str, objective: Objective[Any], schedule: Schedule, *inputs: object) -> None:
        self.curves[stage] = fit(objective, schedule, self.folder(stage, *inputs), stage.capitalize())[-1]

    def match(self) -> None:
        settings, network = self.recipe.matching, self.network
        corpus = Corpus.of(self.sources.retrieval(0, settings.share), network.vocabulary, FINDING_TOKENS)
        network.rarity.copy_(torch.from_numpy(corpus.rarity(len(network.rarity))))
        self.run("matching", MatchingObjective(network, corpus, settings), settings.schedule, settings)

    def choose(self) -> None:
        recipe, network = self.recipe, self.network
        start = recipe.matching.share
        unseen = self.sources.retrieval(start, start + recipe.choosing.share) or self.sources.retrieval(0, 1)
        corpus = Corpus.of(unseen, network.vocabulary, FINDING_TOKENS)
        inputs: tuple[object, ...] = (recipe.matching, recipe.choosing.share)
        vectors = self._vectors(corpus, self.folder("vectors", *inputs) / "vectors.npy")
        inputs += (recipe.sketching, recipe.design.sketch_width)
        self.run(
            "sketching", SketchObjective(network, corpus, vectors, recipe.sketching), recipe.sketching.schedule, *inputs
        )
        objective = ChoosingObjective(network, corpus, vectors, network.scorer().sketch(corpus.tokens), recipe.choosing)
        shape = (recipe.design.set_width, recipe.design.set_rounds)
        self.run("choosing", objective, recipe.choosing.schedule, *inputs, recipe.choosing, shape)

    def _vectors(self, corpus: Corpus, path: Path) -> Floats:
        """The frozen encoder's vectors, kept on disk."""
        with PartialState(cpu=self.network.rarity.is_cpu).main_process_first():
            if not path.exists():
                log.info("Encoding %d texts.", len(corpus.tokens))
                with mixed_precision(self.network.rarity.device), atomic(path) as draft:
                    np.save(draft, self.network.scorer().encode(corpus.tokens).astype(np.float16))
        return np.asarray(np.load(path), dtype=np.float32)

    def link(self) -> None:
        recipe, network, train = self.recipe, self.network, self.sources.train
        settings = recipe.linking
        sets = [examples_of(train[name], network.vocabulary) * times for name, times in settings.repeats.items()]
        epochs = max(1, settings.schedule.epochs - 2)
        shares = unlabelled_shares(train["wikihow"], train["wikihow-graphs"], settings.unlabelled, epochs)
        unlabelled = [examples_of(share, network.vocabulary) for share in shares]
        shape = (recipe.design.pair_width, recipe.design.pair_rounds, recipe.design.steps_see_steps)
        objective = LinkingObjective(network, sets, unlabelled, settings)
        self.run("linking", objective, settings.schedule, settings, shape, recipe.matching.share)


def train_builtin(
    data: Path,
    out: Path,
    *,
    recipe: str = "builtin",
    changes: Mapping[str, Any] | None = None,
    device: str | None = None,
    overwrite: bool = False,
) -> None:
    """Train, calibrate and export a model from the data sets in the folder `data`.

    The stages' work stays in `stepgraph-stages` beside `out`, where models of other recipes share it.
    """
    chosen = get_recipe(recipe, changes or {})
    check_destination(out, overwrite=overwrite)
    stages = Stages(Sources.read(data, chosen.limit), chosen, out.parent / "stepgraph-stages", device)
    stages.match()
    stages.choose()
    stages.link()
    if not PartialState().is_main_process:
        return
    network = stages.network
    log.info("Choosing thresholds on the held-back slice of train.")
    with mixed_precision(network.rarity.device):
        temperatures, decoding = calibrate(network.scorer(), stages.sources)
    network.settings = network.settings.model_copy(update={"temperatures": temperatures})
    graphs = stages.folder("graphs", chosen.design)
    if not graphs.exists():
        log.info("Exporting the graphs.")
        with atomic(graphs) as draft:
            export_graphs(network.cpu(), draft)
    training = {
        "recipe": recipe,
        "settings": chosen.model_dump(),
        "procedures": {name: len(procedures) for name, procedures in stages.sources.train.items()},
        "last_epochs": stages.curves,
    }
    network.save(out, decoding, training, graphs=graphs, overwrite=overwrite)
    log.info("Saved %s.", out)
