"""Choosing what stands behind a planner: an exported graph, a PyTorch network, or either with a vision encoder."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from stepgraph.data.records import Step
from stepgraph.errors import has_extra, require_extra
from stepgraph.runtime.folder import find_model, is_exported, read_config
from stepgraph.runtime.scoring import Scorer, TextChecker

_wrapping = threading.Lock()  # Or two threads might each make a picture scorer, and load its encoder twice.


def load_scorer(model: str | Path | None, device: str | None) -> Scorer:
    folder = find_model(model)
    config = read_config(folder)
    if device is None and is_exported(folder):
        if config.network == "joint":
            from stepgraph.runtime.joint.engine import load_exported

            return load_exported(folder, config)
        from stepgraph.runtime.networks.exported import ExportedScorer

        return ExportedScorer(folder, config)
    require_extra("torch", "Choosing a device" if device else f"The model in {folder}")
    if config.network == "joint":
        from stepgraph.models.devices import choose_device
        from stepgraph.models.joint.network import JointNetwork

        return JointNetwork.load(folder).to(choose_device(device)).scorer(config.decoding)
    from stepgraph.models.store import load_torch_scorer

    return load_torch_scorer(folder, config, device)


def scorer_for(scorer: Scorer, goal: str, steps: Sequence[Step], notes: list[str]) -> Scorer:
    """The scorer that can read these steps. Adds to `notes` what the user should know about the choice."""
    if isinstance(scorer, TextChecker):
        notes += scorer.check_text(goal, steps)
    if scorer.sees_pictures or not any(step.image for step in steps):
        return scorer
    if all(step.text for step in steps) and not has_extra("torch"):
        notes.append("The plan rests on the text alone: looking at pictures needs the `torch` extra.")
        return scorer
    require_extra("torch", "A step with a picture and no text")
    if not all(step.text for step in steps):
        notes.append(
            "Nothing reads order from pictures, so the steps without text keep the guide's order "
            "or wait for nothing: add captions."
        )
    with _wrapping:
        return _with_pictures(scorer)


@lru_cache(maxsize=2)
def _with_pictures(scorer: Scorer) -> Scorer:
    from stepgraph.models.pictures import PictureScorer

    return PictureScorer(scorer)
