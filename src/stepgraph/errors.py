"""The errors that a user can cure. Each message is one sentence: the file, the line, the cure."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from pydantic import ValidationError

_EXTRAS = {"torch": ("torch", "transformers", "accelerate"), "web": ("fastapi", "uvicorn")}


class StepgraphError(ValueError):
    """A mistake in the input or the set-up. The command line prints it and exits with status 2."""


def has_extra(extra: Literal["torch", "web"]) -> bool:
    return all(find_spec(module) for module in _EXTRAS[extra])


def require_extra(extra: Literal["torch", "web"], feature: str) -> None:
    """Call this before importing from an extra. `feature` starts the sentence: "Training"."""
    if not has_extra(extra):
        raise StepgraphError(
            f"{feature} needs the `{extra}` extra: run `pip install '.[{extra}]'` in the stepgraph folder."
        )


def unreadable(name: object, error: OSError) -> StepgraphError:
    if isinstance(error, FileNotFoundError):
        return StepgraphError(f"{name} does not exist: check the name.")
    return StepgraphError(f"Cannot read {name}: {(error.strerror or str(error)).lower()}.")


def first_problem(error: "ValidationError") -> str:
    """The first complaint of a pydantic error, as a clause: "steps.2.text: input should be a valid string"."""
    problem = error.errors()[0]
    message = problem["msg"].removeprefix("Value error, ").rstrip(".")
    message = message[:1].lower() + message[1:]
    place = ".".join(map(str, problem["loc"]))
    return f"{place}: {message}" if place else message
