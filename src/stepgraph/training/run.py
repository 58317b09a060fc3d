"""From a recipe and a data set to a model folder."""

import hashlib
import json
import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import torch
from accelerate import PartialState

from stepgraph.data.datasets import find_split, stream_procedures
from stepgraph.data.records import Procedure
from stepgraph.errors import StepgraphError
from stepgraph.models.devices import choose_device
from stepgraph.models.model import Model
from stepgraph.models.network import find_network
from stepgraph.models.own import code_changed, code_digest, is_own
from stepgraph.models.settings import ModelSettings
from stepgraph.models.store import load_weights, read_settings, save_model
from stepgraph.progress import log
from stepgraph.runtime.folder import check_destination, read_config
from stepgraph.runtime.processes import join
from stepgraph.training.objective import PoolObjective, prefetch
from stepgraph.training.recipes import Recipe, get_recipe
from stepgraph.training.stream import Spool, spool
from stepgraph.training.thresholds import choose_decoding
from stepgraph.training.trainer import fit
from stepgraph.training.work import claim, work_folder

Data: TypeAlias = str | Path | Iterable[Procedure]
SAMPLE = 128
"""Procedures from which features are standardised."""


def train(
    recipe: Recipe | str,
    data: Data,
    out: str | Path,
    *,
    dev: Data | None = None,
    start: str | Path | None = None,
    limit: int | None = None,
    device: str | None = None,
    overwrite: bool = False,
) -> Path:
    """Train a model, choose its thresholds on `dev`, and save it as the folder `out`.

    The same call again resumes an interrupted run, and returns at once if it has finished. Without `dev`, some
    whole groups are held back. `start` is a model to continue from, and `limit` keeps the first procedures only.
    A recipe's name means what it does after `--recipe`: with `start`, the model keeps its own shape.
    """
    out, start = Path(out), None if start is None else Path(start)
    if isinstance(recipe, str):
        recipe = continuing(start, recipe, {}) if start else get_recipe(recipe)
    code = code_digest(find_network(recipe.network))
    join(device)
    place = choose_device(device)
    processes = PartialState(cpu=place.type == "cpu")
    with ExitStack() as stack:
        taught, held = stack.enter_context(_read(data, dev, limit))
        if not (taught.pictures or held.pictures or start):
            recipe = recipe.model_copy(update={"vision": None})
        run = _fingerprint(recipe, taught, held, start)
        if not overwrite and _holds(out, run, recipe.network):
            return out
        check_destination(out, overwrite=overwrite)
        work = work_folder(out)
        if processes.is_main_process:
            stack.enter_context(claim(work, run, overwrite=overwrite, code=code))
            log.info("Training %s on %d procedures, with %d held back.", recipe.name, len(taught), len(held))
            if shared := np.isin(held.families, taught.families).sum():
                log.warning(
                    "%d of the %d dev procedures share a group with the training data, so the dev figures flatter "
                    "the model: give other data as --dev, or none.",
                    shared,
                    len(held),
                )
        processes.wait_for_everyone()
        model = _first_model(recipe, start, place)
        objective = PoolObjective(model, recipe, taught, held)
        figures = _optimise(objective, held, work, fresh=start is None)
        if processes.is_main_process:
            training = {
                "recipe": recipe.model_dump(mode="json", exclude=set(ModelSettings.model_fields)),
                "data": _describe(data, taught),
                "dev": _describe("held back" if dev is None else dev, held),
                "dev_figures": figures,
                "run": run,
            } | ({"code": code} if code else {})
            decoding = choose_decoding(objective.scorer, objective.dev_pools)
            save_model(model, out, decoding, training, attach=list(work.glob("curves.jsonl")), overwrite=overwrite)
    processes.wait_for_everyone()
    return out


def continuing(start: Path, name: str | None, changes: Mapping[str, Any]) -> Recipe:
    """The recipe that goes on from a trained model: its own, or else the schedule and losses of the one named."""
    config = read_config(start)
    settings = read_settings(start, config)
    stored = {} if name else config.training.get("recipe", {})
    recipe = get_recipe(name or "sgan", stored).changed({"losses.first_stage": 0})
    return recipe.model_copy(update=dict(settings)).changed(changes)


@contextmanager
def _read(data: Data, dev: Data | None, limit: int | None) -> Iterator[tuple[Spool, Spool]]:
    with ExitStack() as stack:

        def read(source: Data, split: str) -> Spool:
            name = f"The {split} data"
            if isinstance(source, str | Path):
                path = find_split(Path(source), split)
                name, source = str(path), stream_procedures(path)
            return stack.enter_context(spool(islice(source, limit), name))

        taught = read(data, "train")
        yield taught.hold_back() if dev is None else (taught, read(dev, "dev"))


def _fingerprint(recipe: Recipe, data: Spool, dev: Spool, start: Path | None) -> str:
    settings = recipe.model_dump(mode="json", exclude={"schedule": {"checkpoint_seconds"}})
    parts = [settings, data.digest, len(data), dev.digest, start and read_config(start).checksum]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def _holds(out: Path, run: str, network: str) -> bool:
    """Whether `out` is this run's finished model. The fingerprint knows nothing of the user's code."""
    try:
        training = read_config(out).training
    except StepgraphError:
        return False
    if training.get("run") != run:
        return False
    kind, cure = find_network(network), "train it again with --force (in Python, overwrite=True)"
    if code_changed(kind, training):
        raise StepgraphError(
            f"{out} was trained with other code for the network {network}: choose another folder, or {cure}."
        )
    if is_own(kind):
        log.warning("%s already holds this run, so nothing is trained. If you have changed its code, %s.", out, cure)
    else:
        log.info("%s already holds this run.", out)
    return True


def _first_model(recipe: Recipe, start: Path | None, device: torch.device) -> Model:
    torch.manual_seed(recipe.schedule.seed)
    model = Model(recipe.model, device, cache=True)
    if start and not load_weights(model, start, read_config(start)):
        raise StepgraphError(f"The settings change the shape of {start}: keep its network, width and encoders.")
    return model


def _optimise(objective: PoolObjective, dev: Spool, work: Path, *, fresh: bool) -> dict[str, float]:
    """Train, and return the figures of the epoch that is kept."""
    model = objective.network
    if not objective.data.graphs and not model.network.ranks_only:
        log.warning("No procedure has `edges`, so the model will learn which steps belong but not their order.")
    if objective.data.pictures and not model.vision:
        log.warning("This recipe reads only text, so the pictures are not used. The recipe sgan-small sees them.")
    prefetch(model, dev)
    if not any(True for _ in model.network.parameters()):
        model.eval()
        return objective.validate(objective.recipe.schedule.epochs - 1)
    prefetch(model, objective.data)
    if fresh and objective.recipe.standardise:
        sample = list(objective.data[:: math.ceil(len(objective.data) / SAMPLE)])
        model.standardise([one.goal for one in sample], [step for one in sample for step in one.steps[:4]])
    curves = fit(objective, objective.recipe.schedule, work)
    best = max((row for row in curves if "score" in row), key=lambda row: row["score"])
    return {name: value for name, value in best.items() if not name.startswith("loss/")}


def _describe(source: Data, procedures: Spool) -> dict[str, Any]:
    name = "/".join(Path(source).parts[-2:]) if isinstance(source, str | Path) else None
    return {"name": name, "procedures": len(procedures), "sha256": procedures.digest}
