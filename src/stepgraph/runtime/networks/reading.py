"""From steps to what the encoders take: tokens, pixels, and which of the two stands for each step.

Shapes: S pixels a side.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from stepgraph.data.records import Step
from stepgraph.errors import StepgraphError
from stepgraph.metrics.scores import MODALITIES, Modality

if TYPE_CHECKING:
    from PIL import Image

TOKENS_AT_ONCE, PICTURES_AT_ONCE = 2048, 8
"""What suits an encoder on a CPU."""


@dataclass(frozen=True)
class Tokens:
    ids: list[int]
    offsets: list[tuple[int, int]]
    """The characters that each token stands for: none, for special tokens and those that augmentation changed."""
    words: list[int | None]
    cut: bool = False

    @classmethod
    def of(cls, encoding: Any, unknown: int) -> Self:
        """From an encoding of the tokenizers library. A text that gave no token gets the id `unknown`."""
        if not encoding.ids:
            return cls([unknown], [(0, 0)], [None])
        return cls(encoding.ids, encoding.offsets, encoding.word_ids, bool(encoding.overflowing))


class Framing(NamedTuple):
    """How a vision encoder wants its pictures."""

    side: int
    mean: Sequence[float] | float
    deviation: Sequence[float] | float

    @property
    def decoded_side(self) -> int:
        """A large JPEG need not be decoded beyond this."""
        return 2 * self.side

    def pixels(self, picture: "Image.Image") -> NDArray[np.float32]:
        """[3, S, S]"""
        from PIL import Image

        scaled = np.asarray(picture.resize((self.side, self.side), Image.Resampling.BILINEAR), dtype=np.float32) / 255
        mean, deviation = (np.asarray(part, dtype=np.float32) for part in (self.mean, self.deviation))
        return np.asarray((scaled - mean) / deviation, dtype=np.float32).transpose(2, 0, 1)


def by_length(lengths: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Positions in batches of like length, each of at most `budget` tokens with its padding."""
    batch: list[int] = []
    for position in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[position] > budget:
            yield batch
            batch = []
        batch.append(position)
    if batch:
        yield batch


def seen_as(steps: Sequence[Step], *, sees_pictures: bool) -> dict[Modality, list[Modality]]:
    """A run for each modality that some step has. In it, a step that lacks the modality is seen by its other."""
    for step in steps:
        if step.text is None and not sees_pictures:
            raise StepgraphError(
                f"This model reads only text, and the step with {step.image} has none: add some, "
                "or train a recipe that sees pictures, such as sgan-small."
            )
    return {
        own: [own if getattr(step, own) else other for step in steps]
        for own, other in zip(MODALITIES, reversed(MODALITIES), strict=True)
        if (sees_pictures or own == "text") and any(getattr(step, own) for step in steps)
    }
