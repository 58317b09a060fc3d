"""Loading the models that a command compares."""

from collections.abc import Sequence
from pathlib import Path

from stepgraph.errors import StepgraphError
from stepgraph.evaluation.answers import TRIVIAL
from stepgraph.runtime.folder import find_model


def model_folders(models: Sequence[str | Path] | None) -> dict[str, Path]:
    """By the name to show, which is never that of a trivial predictor. "NAME=FOLDER" chooses the name."""
    if not models:
        return {"builtin": find_model(None)}
    folders: dict[str, Path] = {}
    for model in map(str, models):
        name, _, place = (model, "", model) if Path(model).exists() else model.partition("=")
        shown, folder = f"{name} (model)" if name in (*TRIVIAL, "trivial") else name, find_model(place or name)
        if folders.setdefault(shown, folder) != folder:
            raise StepgraphError(f"Two models are called {name}: give each a name of its own, as in NAME=MODEL.")
    return folders
