"""The shape of a built-in kind of model, as its config file stores it."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from tokenizers import Tokenizer

from stepgraph.errors import first_problem
from stepgraph.runtime.folder import ModelConfig, damaged
from stepgraph.runtime.joint.tokens import Vocabulary

NETWORK = "joint"
TOKENIZER = "tokenizer.json"
SHORTLIST = 96
"""The most candidates that the transformer reads for one goal, and that inform one another."""
FINDING_TOKENS = 64
"""Tokens of a step that count for its relevance."""
READING_TOKENS = 256
"""Tokens of a step that count for its dependencies."""


class Design(BaseModel):
    """The choices that a recipe makes. Each default is the built-in model's."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    """A BERT-shaped sentence encoder. Finding and reading each start from a copy, and share its word embeddings."""
    english_only: bool = True
    sketch_width: int = 256
    topic_width: int = Field(80, ge=0)
    """Of the table of words that gives a second opinion on likeness. 0 does without one."""
    set_width: int = 64
    set_rounds: int = 4
    """Rounds in which candidates inform one another."""
    pair_width: int = 96
    pair_rounds: int = 2
    """Rounds in which pairs of steps inform one another."""
    steps_see_steps: bool = True
    """Whether the words of one step attend to those of the others."""


class JointSettings(Design):
    topic_width: int = Field(0, ge=0)
    """A stored model that does not name it has no such table."""
    bert: dict[str, Any]
    """The encoder's configuration, so that a saved model is rebuilt with no download."""
    temperatures: tuple[float, float] = (1.0, 1.0)
    """What divides the pairs' logits, without and with the author's order, to calibrate them."""
    fingerprint: str = ""
    """Names the vectors that the encoder gives."""


def open_parts(folder: Path, config: ModelConfig) -> tuple[JointSettings, Vocabulary]:
    try:
        return JointSettings.model_validate(config.settings), Vocabulary(Tokenizer.from_file(str(folder / TOKENIZER)))
    except ValidationError as error:
        raise damaged(folder, first_problem(error)) from None
    except Exception:  # The tokenizers library raises nothing narrower.
        raise damaged(folder, f"{TOKENIZER} cannot be read") from None
