"""What a model is made of. These settings are stored with its weights."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

BERT = "google-bert/bert-base-uncased"
RESNEXT = "resnext101_32x8d"
"""The name of the paper's vision encoder, whose weights the user supplies."""


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class TextSettings(Settings):
    name: str
    """A Transformers model: a Hugging Face id or a folder."""
    tune: bool = False
    """Fine-tune two copies, one for goals and one for steps."""
    augment: bool = False
    """Mask, replace and delete words in training. The features can then not be cached."""
    goal: Literal["first", "mean"] = "first"
    """The goal is the state of its first token, as in the paper, or the mean, which suits sentence encoders."""


class ResNeXtShape(Settings):
    blocks: tuple[int, int, int, int] = (3, 4, 23, 3)
    stem: int = 64
    groups: int = 32
    group_width: int = 8


class VisionSettings(Settings):
    name: str
    """A Transformers model, or `RESNEXT`."""
    weights: Path | None = None
    """The file that holds the ResNeXt's weights, under torchvision's names."""
    resnext: ResNeXtShape | None = None
    """Read from the weights."""
    grid: int | None = Field(None, ge=1)
    """Average the encoder's cells down to this many a side."""
    tune: bool = False
    """Fine-tune the last stage, from the second epoch on."""
    augment: bool = False
    """Crop and flip in training. The features can then not be cached."""
    drop_cells: bool = False
    """Hide some cells in training, as the VisualHow baselines do."""
    probe: Literal["centre", "corner"] = "centre"
    """The point of a cell that must lie in a box for the cell to be marked."""


class ModelSettings(Settings):
    network: str
    options: dict[str, Any] = {}
    """The network's own settings."""
    width: int = Field(1024, ge=4, multiple_of=4)
    """d, the width to which all features are projected."""
    standardise: bool = False
    """Scale each feature to mean 0 and variance 1 on the training data. Frozen encoders then train much faster."""
    text: TextSettings
    vision: VisionSettings | None = None


MINILM = TextSettings(name="sentence-transformers/all-MiniLM-L6-v2", goal="mean")
SIGLIP = VisionSettings(name="google/siglip2-base-patch16-224", grid=7)
