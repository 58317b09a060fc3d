"""Pieces that several networks share.

Shapes: B goals, N candidates, K tokens or cells, d width, h the attention's hidden width, Q queries.
"""

import math

import torch
from torch import Tensor, nn

from stepgraph.models.tensors import Inputs


def glorot(*shape: int) -> nn.Parameter:
    """Glorot-uniform matrices on the last two axes, which are (out, in)."""
    return uniform(math.sqrt(6 / (shape[-1] + shape[-2])), *shape)


def uniform(bound: float, *shape: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(shape).uniform_(-bound, bound))


def glorot_linear(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    layer.weight, layer.bias = glorot(outputs, inputs), nn.Parameter(torch.zeros(outputs))
    return layer


def masked_softmax(scores: Tensor, valid: Tensor) -> Tensor:
    return scores.float().masked_fill(~valid, -math.inf).softmax(-1)


def masked_mean(vectors: Tensor, valid: Tensor) -> Tensor:
    """[N, d] from [N, K, d]."""
    return (vectors * valid[..., None]).sum(1) / valid.sum(1, keepdim=True)


class AdditiveAttention(nn.Module):
    """Eq. 1: w_a · tanh(W_v v + W_g h_0). W_v v is computed once for all queries."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.keys, self.query, self.score = glorot(hidden, width), glorot(hidden, width), glorot(1, hidden)

    def forward(self, vectors: Tensor, queries: Tensor) -> Tensor:
        """[Q, N, K] scores, up to a constant, from [N, K, d] and [Q, d]."""
        return self.verdict(self.project(vectors) + (2 * queries @ self.query.T)[:, None, None])

    def project(self, vectors: Tensor) -> Tensor:
        """2 W_v v"""
        return vectors @ (2 * self.keys.T)

    def verdict(self, doubled: Tensor) -> Tensor:
        """tanh(x) = 2 sigmoid(2 x) - 1. A softmax ignores the constant, and sigmoid is much the faster on a CPU."""
        return doubled.sigmoid_() @ (2 * self.score[0])


def attend(attention: nn.ModuleDict, inputs: Inputs, queries: Tensor) -> tuple[Tensor, Tensor]:
    """Eqs. 2 and 3: α [Q, N, K] and the pooled candidates [Q, N, d], with each modality's own `AdditiveAttention`."""
    scores = inputs.by_modality(lambda modality: attention[modality](inputs.vectors, queries), dim=1)
    alpha = masked_softmax(scores, inputs.valid)
    return alpha, torch.einsum("qnk,nkd->qnd", alpha, inputs.vectors)


class CosineTerm(nn.Module):
    """A learned multiple of the encoders' goal-step cosine, for row 0. It is not in the paper."""

    def __init__(self) -> None:
        super().__init__()
        # Cosines of pictures with texts span a much narrower range than those of texts with texts.
        self.log_scale = nn.ParameterDict({"text": torch.tensor(10.0).log(), "image": torch.tensor(40.0).log()})
        self.centre = {"text": 0.3, "image": 0.06}

    def forward(self, inputs: Inputs, cosine: Tensor) -> Tensor:
        """[B, N] logits from [B, N]."""
        return inputs.by_modality(lambda kind: self.log_scale[kind].exp() * (cosine - self.centre[kind]), dim=1)
