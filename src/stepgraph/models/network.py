"""The base of every network, and the names by which recipes and model folders refer to them."""

from collections.abc import Callable
from importlib.metadata import EntryPoint, entry_points
from typing import Any, ClassVar, TypeVar

from torch import Tensor, nn

from stepgraph.errors import StepgraphError
from stepgraph.models.losses import LossSettings, sgan_losses
from stepgraph.models.own import code_digest
from stepgraph.models.settings import Settings
from stepgraph.models.tensors import Inputs, Labels, Outputs

__all__ = ["Inputs", "Labels", "LossSettings", "Network", "Outputs", "Settings", "find_network", "register_network"]

ENTRY_POINTS = "stepgraph.networks"
_OURS = {
    "sgan": "sgan:Sgan",
    "sgan-printed": "printed:PrintedSgan",
    "seq": "sequential:Sequential",
    "skip-plan": "skip_plan:SkipPlan",
    "generate-then-retrieve": "generate:GenerateThenRetrieve",
}
_registered: dict[str, type["Network"]] = {}
_Kind = TypeVar("_Kind", bound=type["Network"])


class Network(nn.Module):
    """Scores a pool from its projected features. Encoders, training, storage and evaluation are shared."""

    Options: ClassVar[type[Settings]] = Settings
    """The recipe's `options` are checked against this."""
    ranks_only: ClassVar[bool] = False
    """True for a network that says nothing about dependencies."""

    def __init__(self, width: int, options: Any) -> None:
        super().__init__()
        self.options = options

    def forward(self, inputs: Inputs, pairs: bool) -> Outputs:
        """Without `pairs`, leave out the scores between candidates, and take time linear in their number."""
        raise NotImplementedError

    def losses(
        self, inputs: Inputs, labels: Labels, settings: LossSettings, epoch: int, pairs: bool
    ) -> dict[str, Tensor]:
        """Named terms, which are added up. `epoch` counts from 0, and `pairs` is False during the first stage."""
        return sgan_losses(inputs, self(inputs, pairs), labels, settings)


def register_network(name: str) -> Callable[[_Kind], _Kind]:
    """A class decorator. The name is all that a model folder stores of the class."""

    def register(kind: _Kind) -> _Kind:
        if name in _OURS:
            raise StepgraphError(f"The network name {name!r} is taken: choose another.")
        code_digest(kind)  # Now, while the file still holds the code that runs.
        _registered[name] = kind
        return kind

    return register


def find_network(name: str) -> type[Network]:
    """One of ours, one registered by this program, or one that an installed package offers. Never a path."""
    if name in _registered:
        return _registered[name]
    ours = [EntryPoint(name, f"stepgraph.models.networks.{_OURS[name]}", ENTRY_POINTS)] if name in _OURS else []
    for offered in ours or entry_points(group=ENTRY_POINTS, name=name):
        try:
            kind: type[Network] = offered.load()
        except (ImportError, AttributeError) as error:
            raise StepgraphError(
                f"The network {name!r} cannot be loaded from {offered.value} ({error}): "
                "correct its entry point, or install its package again."
            ) from error
        return kind
    raise StepgraphError(
        f"There is no network called {name!r} here, only {', '.join([*_OURS, *_registered])}: in Python, import the "
        f"code that registers it; for the command line, install that code with an entry point in {ENTRY_POINTS}, "
        "or use a copy from `export_model`."
    )
