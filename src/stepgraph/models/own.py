"""Guards for a network that the user wrote, whose code may be wrong, and may change while its weights stay.

Shapes: L layers, B goals, N candidates, K tokens or cells.
"""

import ast
import hashlib
import inspect
import textwrap
from functools import cache
from typing import Any

import torch

from stepgraph.errors import StepgraphError
from stepgraph.models.tensors import Inputs, Outputs
from stepgraph.progress import log

_AXES = {"start": "LBN", "pairs": "LBNN", "end": "LBN", "loop": "LB", "attention": "LBNK"}
_LIBRARIES = ("stepgraph", "torch", "pydantic", "builtins")


def is_own(kind: type) -> bool:
    return kind.__module__.partition(".")[0] not in _LIBRARIES


def code_digest(kind: type) -> str | None:
    """Of the user's classes behind a network and its options, apart from comments and layout.

    None for our networks, and where Python keeps no source, as in a notebook. Code that the classes call is not seen.
    """
    return _read_once(kind)


@cache
def _read_once(kind: type) -> str | None:
    classes = filter(is_own, (*kind.__mro__, *getattr(kind, "Options", object).__mro__))
    try:
        sources = [ast.unparse(ast.parse(textwrap.dedent(inspect.getsource(one)))) for one in classes]
    except (OSError, TypeError, SyntaxError):
        return None
    return hashlib.sha256("\n".join(sources).encode()).hexdigest() if sources else None


def code_changed(kind: type, training: dict[str, Any]) -> bool:
    """Whether a model whose card says `training` is known to have been trained by other code."""
    then, now = training.get("code"), code_digest(kind)
    return bool(then and now and then != now)


class OutputCheck:
    """A forward hook. PyTorch would broadcast some wrong shapes, and fail on the others far from their cause."""

    def __init__(self, name: str) -> None:
        self.name, self.warned = name, False

    def __call__(self, network: Any, arguments: tuple[Any, ...], keywords: dict[str, Any], outputs: Any) -> None:
        if torch.compiler.is_compiling():  # A trace would keep the sizes that it saw compared.
            return
        given = dict(zip(("inputs", "pairs"), arguments, strict=False)) | keywords
        if not isinstance(inputs := given.get("inputs"), Inputs):
            return
        if not isinstance(outputs, Outputs):
            raise StepgraphError(
                f"The network {self.name} returned a {type(outputs).__name__}: return Outputs(start=..., pairs=...)."
            )
        self._check_shapes(inputs, outputs)
        if given.get("pairs") and outputs.pairs is None and not (network.ranks_only or self.warned):
            self.warned = True
            log.warning(
                "The network %s gives no `pairs`, so no step will ever wait for another: return them, "
                "or set `ranks_only = True` on its class.",
                self.name,
            )

    def _check_shapes(self, inputs: Inputs, outputs: Outputs) -> None:
        layers = len(outputs.start) if outputs.start.ndim == len(_AXES["start"]) else 1
        sizes = {"L": layers, "B": len(inputs.goal), "N": inputs.valid.shape[0], "K": inputs.valid.shape[1]}
        for field, axes in _AXES.items():
            if (tensor := getattr(outputs, field)) is None:
                continue
            found, wanted = list(tensor.shape), [sizes[axis] for axis in axes]
            if found != wanted and not (field == "attention" and found == [1, *wanted[1:]]):
                cure = "add the axis of layers with [None]" if found == wanted[1:] else "correct its `forward`"
                raise StepgraphError(
                    f"The network {self.name} returned `{field}` of shape {found}, "
                    f"where [{', '.join(axes)}] = {wanted} is needed: {cure}."
                )
