"""A goal and some steps go in. A plan comes out: which steps belong, and which must wait for which."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stepgraph.data.records import Guide, Procedure, Step
    from stepgraph.errors import StepgraphError
    from stepgraph.formats import read_steps
    from stepgraph.graph.known import Known
    from stepgraph.library import Library
    from stepgraph.plan import Plan
    from stepgraph.planner import Planner, Request

__version__ = "0.1.0"
__all__ = [
    "Guide",
    "Known",
    "Library",
    "Plan",
    "Planner",
    "Procedure",
    "Request",
    "Step",
    "StepgraphError",
    "read_steps",
]

# Names resolve on first use, so that `stepgraph --help` pays for none of them.
_HOMES = {
    "Guide": "data.records",
    "Known": "graph.known",
    "Library": "library",
    "Plan": "plan",
    "Planner": "planner",
    "Procedure": "data.records",
    "Request": "planner",
    "Step": "data.records",
    "StepgraphError": "errors",
    "read_steps": "formats",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'stepgraph' has no attribute {name!r}")
    return getattr(import_module(f"stepgraph.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
