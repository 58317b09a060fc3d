"""The built-in model's training, stage by stage. Each stage resumes, and is reused while its inputs stay the same."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import PartialState
from pydantic_core import to_json

from stepgraph.data.records import Procedure
from stepgraph.errors import StepgraphError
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
from stepgraph.training.builtin.linking import Example, LinkingObjective, examples_of
from stepgraph.training.builtin.matching import MatchingObjective
from stepgraph.training.builtin.practising import PractisingObjective
from stepgraph.training.builtin.recipe import Linking, Recipe, Stage, get_recipe
from stepgraph.training.builtin.sources import Sources
from stepgraph.training.builtin.topics import TopicObjective
from stepgraph.training.builtin.unlabelled import most_sequential, sequential_shares, unlabelled_shares
from stepgraph.training.trainer import Objective, fit


class Stages:
    """The stages up to `choose` train finding, and those from `link` on train reading."""

    def __init__(self, sources: Sources, recipe: Recipe, work: Path, device: str | None) -> None:
        self.sources, self.recipe, self.work = sources, recipe, work
        torch.manual_seed(0)
        self.network = JointNetwork.pretrained(recipe.design).to(choose_device(device))
        self.curves: dict[str, dict[str, float]] = {}
        design = recipe.design
        self.finding: list[object] = []
        self.reading: list[object] = [design.pair_width, design.pair_rounds, design.steps_see_steps]
        """All that the networks have been shaped by so far."""
        seen = Corpus.of(sources.retrieval(0, recipe.matching.share), self.network.vocabulary, FINDING_TOKENS)
        self.network.rarity.copy_(torch.from_numpy(seen.rarity(len(self.network.rarity))))
        self.seen = seen

    def folder(self, stage: str, *inputs: object) -> Path:
        """Where a stage keeps its work: another recipe or other data means another folder."""
        facts = to_json([self.sources.digest, self.recipe.design.encoder, self.recipe.matching.share, *inputs])
        return self.work / f"{stage}-{hashlib.sha256(facts).hexdigest()[:8]}"

    def run(self, stage: str, objective: Objective[Any], history: list[object], settings: Stage) -> None:
        history.append(settings)
        self.curves[stage] = fit(objective, settings.schedule, self.folder(stage, *history), stage.capitalize())[-1]

    def match(self) -> None:
        settings = self.recipe.matching
        self.run("matching", MatchingObjective(self.network, self.seen, settings), self.finding, settings)

    def group(self) -> None:
        recipe, network, sources = self.recipe, self.network, self.sources
        settings, seen = recipe.grouping, self.seen.procedures
        if not settings:
            return
        again = most_sequential(seen, sources.train["wikihow-graphs"], math.ceil(settings.share * len(seen)))
        corpus = Corpus.of([*self._spare(), *again], network.vocabulary, FINDING_TOKENS)
        self.finding.append(recipe.choosing.share)
        self.run("grouping", MatchingObjective(network, corpus, settings), self.finding, settings)

    def gather_topics(self) -> None:
        recipe, network = self.recipe, self.network
        if recipe.design.topic_width:
            corpus = Corpus.of([*self.seen.procedures, *self._spare()], network.vocabulary, FINDING_TOKENS)
            inputs: list[object] = [recipe.choosing.share, recipe.design.topic_width]
            self.run("topics", TopicObjective(network, corpus, recipe.topics), inputs, recipe.topics)

    def _spare(self) -> list[Procedure]:
        """The retrieval data that neither matching nor choosing takes."""
        return self.sources.retrieval(self.recipe.matching.share + self.recipe.choosing.share, 1)

    def choose(self) -> None:
        recipe, network = self.recipe, self.network
        start = recipe.matching.share
        unseen = self.sources.retrieval(start, start + recipe.choosing.share) or self.sources.retrieval(0, 1)
        corpus = Corpus.of([*unseen, *self.sources.train["written-guides"]], network.vocabulary, FINDING_TOKENS)
        self.finding.append(recipe.choosing.share)
        vectors = self._vectors(corpus, self.folder("vectors", *self.finding) / "vectors.npy")
        self.finding.append(recipe.design.sketch_width)
        self.run(
            "sketching", SketchObjective(network, corpus, vectors, recipe.sketching), self.finding, recipe.sketching
        )
        objective = ChoosingObjective(network, corpus, vectors, network.scorer().sketch(corpus.tokens), recipe.choosing)
        self.finding += [recipe.topics, recipe.design.topic_width, recipe.design.set_width, recipe.design.set_rounds]
        self.run("choosing", objective, self.finding, recipe.choosing)

    def _vectors(self, corpus: Corpus, path: Path) -> Floats:
        """The frozen encoder's vectors, kept on disk."""
        with PartialState(cpu=self.network.rarity.is_cpu).main_process_first():
            if not path.exists():
                log.info("Encoding %d texts.", len(corpus.tokens))
                with mixed_precision(self.network.rarity.device), atomic(path) as draft:
                    np.save(draft, self.network.scorer().encode(corpus.tokens).astype(np.float16))
        return np.asarray(np.load(path), dtype=np.float32)

    def link(self) -> None:
        settings, train = self.recipe.linking, self.sources.train
        epochs = max(1, settings.schedule.epochs - 2)
        shares = unlabelled_shares(train["wikihow"], train["wikihow-graphs"], settings.unlabelled, epochs)
        objective = LinkingObjective(self.network, self._labelled(settings), self._examples(shares), settings)
        self.run("linking", objective, self.reading, settings)

    def practise(self) -> None:
        settings, train = self.recipe.practising, self.sources.train
        if settings:
            epochs = settings.schedule.epochs
            shares = sequential_shares(train["wikihow"], train["wikihow-graphs"], settings.unlabelled, epochs)
            objective = PractisingObjective(self.network, self._examples(shares), settings)
            self.run("practising", objective, self.reading, settings)

    def polish(self) -> None:
        settings = self.recipe.polishing
        if settings:
            objective = LinkingObjective(self.network, self._labelled(settings), [], settings)
            self.run("polishing", objective, self.reading, settings)

    def _labelled(self, settings: Linking) -> list[list[Example]]:
        if unknown := settings.repeats.keys() - self.sources.train.keys():
            raise StepgraphError(f"There is no set {min(unknown)!r}: choose from {', '.join(self.sources.train)}.")
        repeats = {name: times for name, times in settings.repeats.items() if times}
        sets = self._examples([self.sources.train[name] for name in repeats])
        return [examples * times for examples, times in zip(sets, repeats.values(), strict=True)]

    def _examples(self, sets: Sequence[Sequence[Procedure]]) -> list[list[Example]]:
        return [examples_of(procedures, self.network.vocabulary) for procedures in sets]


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
    for stage in (
        stages.match,
        stages.group,
        stages.gather_topics,
        stages.choose,
        stages.link,
        stages.practise,
        stages.polish,
    ):
        stage()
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
