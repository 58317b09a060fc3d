"""Training the built-in kind of model: from the start, or a little further on a user's own procedures."""

from stepgraph.training.builtin.stages import train_builtin
from stepgraph.training.builtin.tuning import Tuning, fine_tune

__all__ = ["Tuning", "fine_tune", "train_builtin"]
