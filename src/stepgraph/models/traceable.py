"""The parts of a `Model` as modules that take and return only tensors, which is what can be traced.

Shapes: n texts or pictures, N candidates, K tokens or cells, T tokens in the goal, d width, S pixels a side.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from stepgraph.metrics.scores import MODALITIES
from stepgraph.models.encoders.text import TextEncoder, summarise
from stepgraph.models.encoders.vision import VisionEncoder
from stepgraph.models.model import Model
from stepgraph.models.tensors import Inputs, Outputs


class Reading(nn.Module):
    def __init__(self, encoder: TextEncoder, projection: nn.Module) -> None:
        super().__init__()
        self.text_encoder, self.projection = encoder.tower, projection

    def forward(self, ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """[n, K, d] and a summary of each text, from two [n, K]."""
        states = self.text_encoder(input_ids=ids, attention_mask=mask).last_hidden_state
        return self.projection(states), summarise(states * mask[..., None])


class Looking(nn.Module):
    def __init__(self, encoder: VisionEncoder, projection: nn.Module) -> None:
        super().__init__()
        self.vision_encoder, self.projection, self.look = encoder.trunk, projection, encoder.look

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """[n, K, d] and a summary of each picture, from [n, 3, S, S]."""
        cells, summary = self.look(pixels)
        return self.projection(cells), summary


@dataclass(frozen=True, kw_only=True)
class _TracedInputs(Inputs):
    """`modalities` lists those that the model knows, and `pictures` [N] says which candidate has which."""

    pictures: Tensor

    def pictured(self) -> Tensor:
        return self.pictures


class Scoring(nn.Module):
    def __init__(self, model: Model, pairs: bool) -> None:
        super().__init__()
        self.network, self.whole_goal, self.pairs = model.network, model.whole_goal, pairs
        self.modalities = MODALITIES if model.vision else MODALITIES[1:]

    def forward(
        self, goal: Tensor, vectors: Tensor, valid: Tensor, pictured: Tensor, cosine: Tensor
    ) -> tuple[Tensor, ...]:
        """From [1, T, d], [N, K, d], [N, K], [N] and [1, N]."""

        def with_goal(texts: Sequence[str] | None = None) -> Tensor:
            if texts is not None or "image" in self.modalities:
                raise NotImplementedError("only the cosine of the goal with a text can be exported")
            return cosine

        whole = torch.ones_like(goal[..., 0], dtype=torch.bool)
        inputs = _TracedInputs(
            goals=[""],
            goal=self.whole_goal(goal, whole),
            goal_tokens=goal,
            goal_valid=whole,
            vectors=vectors,
            valid=valid,
            marked=torch.zeros_like(valid),
            labelled=torch.zeros_like(pictured),
            modalities=self.modalities,
            cosine=with_goal,
            pictures=pictured,
        )
        outputs: Outputs = self.network(inputs, self.pairs)
        return outputs.for_planning(self.pairs)
