"""SGAN as the paper's equations 1 to 5 print it. No reference values exist for this reading.

Unlike the authors' code it carries every node's state forward, so steps do exchange information.

Shapes: B goals, N candidates, V = N + 2 nodes, K tokens or cells, d width.
"""

from typing import cast

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

from stepgraph.metrics.scores import MODALITIES, Modality
from stepgraph.models.network import Inputs, Network, Outputs, Settings
from stepgraph.models.networks.parts import AdditiveAttention, CosineTerm, glorot, masked_mean, masked_softmax
from stepgraph.models.networks.sgan import SLOPE
from stepgraph.models.pairs import pair_scores


def allowed_among(nodes: Tensor) -> Tensor:
    """[V, V]: `graph.targets.allowed_edges` from the nodes' numbers, so that it can be traced for any V."""
    i, j, end = nodes[:, None], nodes[None], nodes[-1]
    return ((i == end) & (j == end)) | ((i != end) & (i != j) & (j > 0) & ((i > 0) | (j != end)))


class PrintedOptions(Settings):
    layers: int = Field(3, ge=1, le=32)
    cosine: bool = False


class PrintedSgan(Network):
    Options = PrintedOptions

    def __init__(self, width: int, options: PrintedOptions) -> None:
        super().__init__(width, options)
        self.end = glorot(width, width)
        self.attention = nn.ModuleDict({modality: AdditiveAttention(width, width // 4) for modality in MODALITIES})
        self.memory = nn.ParameterDict({modality: glorot(width // 4, width) for modality in MODALITIES})
        self.left, self.right = glorot(options.layers, width, width), glorot(options.layers, width, width)
        self.gamma = glorot(options.layers, 1, width)
        self.cosine = CosineTerm() if options.cosine else None

    def forward(self, inputs: Inputs, pairs: bool) -> Outputs:
        """Row 0 depends on the pairs of earlier layers, so they are scored even where they are not asked for."""
        goal = inputs.goal[:, None]
        steps = masked_mean(inputs.vectors, inputs.valid).expand(len(goal), -1, -1)
        states = torch.cat([goal, steps, goal @ self.end.T], 1)  # [B, V, d]
        allowed = allowed_among(torch.arange(states.shape[1], device=goal.device))
        keys = inputs.by_modality(lambda modality: self._attention(modality).project(inputs.vectors))
        logits, alphas = [], []
        for w_left, w_right, gamma in zip(self.left, self.right, self.gamma, strict=True):
            alphas.append(self._attend(inputs, keys, states))
            pooled = torch.einsum("bnk,nkd->bnd", alphas[-1], inputs.vectors)
            nodes = torch.cat([states[:, :1], pooled, states[:, -1:]], 1)
            right = nodes @ w_right.T
            logits.append(pair_scores(nodes @ w_left.T, right, gamma.expand(len(goal), -1), SLOPE))
            outgoing = logits[-1].sigmoid() * allowed
            states = F.elu(outgoing @ right / (outgoing.sum(2, keepdim=True) + 1e-16))
        every = torch.stack(logits)
        start = every[..., 0, 1:-1]
        return Outputs(
            start=start if self.cosine is None else start + self.cosine(inputs, inputs.cosine()),
            pairs=every[..., 1:-1, 1:-1] if pairs else None,
            end=every[..., 1:-1, -1],
            loop=every[..., -1, -1],
            attention=torch.stack(alphas),
        )

    def _attention(self, modality: Modality) -> AdditiveAttention:
        return cast(AdditiveAttention, self.attention[modality])

    def _attend(self, inputs: Inputs, keys: Tensor, states: Tensor) -> Tensor:
        """Eqs. 1 and 2, with the term W_h h_i: [B, N, K]."""

        def scores(modality: Modality) -> Tensor:
            attention = self._attention(modality)
            query = states[:, :1] @ attention.query.T + states[:, 1:-1] @ self.memory[modality].T
            return attention.verdict(keys + 2 * query[:, :, None])

        return masked_softmax(inputs.by_modality(scores, dim=1), inputs.valid)
