"""Everything needed to resume a run, in one safetensors file that is replaced whole."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from stepgraph.errors import StepgraphError
from stepgraph.files import write_file


class Checkpoint:
    """The trained weights, the optimiser's moments and the best weights so far. Frozen weights are left out."""

    def __init__(self, path: Path | None, network: nn.Module, optimiser: torch.optim.Optimizer) -> None:
        self.path, self.network, self.optimiser = path, network, optimiser
        self.trained = {id(parameter) for group in optimiser.param_groups for parameter in group["params"]}
        self.best: dict[str, Tensor] = {}

    def mark_best(self) -> None:
        self.best = self._weights()

    def return_to_best(self) -> None:
        self.network.load_state_dict(self.best, strict=False)

    def save(self, progress: dict[str, Any], *, finished: bool) -> None:
        assert self.path is not None
        tensors = {f"weights/{name}": value for name, value in self._weights().items()}
        if not finished:
            tensors |= {f"best/{name}": value for name, value in self.best.items()}
            for number, moments in self.optimiser.state_dict()["state"].items():
                tensors |= {f"optimiser/{number}.{name}": value.cpu().contiguous() for name, value in moments.items()}
        write_file(self.path, save(tensors, {"progress": json.dumps(progress)}), overwrite=True)

    def restore(self) -> dict[str, Any] | None:
        """Load what was saved, if anything, and return the `progress` that was saved with it."""
        if self.path is None or not self.path.exists():
            return None
        parts: dict[str, dict[str, Tensor]] = {"weights": {}, "best": {}, "optimiser": {}}
        try:
            with safe_open(self.path, "pt") as stored:
                progress: dict[str, Any] = json.loads(stored.metadata()["progress"])
                for key in stored.keys():  # noqa: SIM118 - not a dict
                    part, _, name = key.partition("/")
                    parts[part][name] = stored.get_tensor(key).clone()
            self.network.load_state_dict(parts["weights"], strict=False)
        except (SafetensorError, KeyError, ValueError, TypeError, RuntimeError):
            raise StepgraphError(
                f"The checkpoint {self.path} is damaged or belongs to another run: delete it to start again."
            ) from None
        self.best = parts["best"]
        state: dict[int, dict[str, Tensor]] = {}
        for key, value in parts["optimiser"].items():
            number, _, name = key.partition(".")
            state.setdefault(int(number), {})[name] = value
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": state})
        return progress

    def _weights(self) -> dict[str, Tensor]:
        return {
            name: value.detach().to("cpu", copy=True).contiguous()
            for name, value in self.network.state_dict(keep_vars=True).items()
            if id(value) in self.trained or not isinstance(value, nn.Parameter)
        }
