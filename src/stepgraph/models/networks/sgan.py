"""SGAN (Chen et al., TPAMI 2024) as its authors' code computes it, on dense tensors.

Nothing enters the start node, so its states in all layers are known at once, and candidates are pooled afresh in
every layer. All layers of all goals therefore go through as one batch. Only the end node needs a loop.

Shapes: L layers, B goals, N candidates, K tokens or cells, d width.
"""

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

from stepgraph.metrics.scores import MODALITIES
from stepgraph.models.losses import sgan_losses
from stepgraph.models.network import Inputs, Labels, LossSettings, Network, Outputs, Settings
from stepgraph.models.networks.parts import AdditiveAttention, CosineTerm, attend, glorot, glorot_linear, uniform
from stepgraph.models.pairs import pair_scores

SLOPE = 0.2


class SganOptions(Settings):
    layers: int = Field(3, ge=1, le=32)
    dropout: float = Field(0.5, ge=0, lt=1)
    cosine: bool = False
    """Add a learned multiple of the encoders' goal-step cosine to row 0's logit."""
    mining: bool = True
    """The paper's edge loss. Without it, pairs are trained only among a goal's own steps, as a plan uses them."""


class Sgan(Network):
    Options = SganOptions

    def __init__(self, width: int, options: SganOptions) -> None:
        super().__init__(width, options)
        layers, bound = options.layers, width**-0.5
        self.start, self.end = glorot_linear(width, width), nn.Linear(width, width)
        self.attention = nn.ModuleDict({modality: AdditiveAttention(width, width // 4) for modality in MODALITIES})
        self.left, self.left_bias = glorot(layers, width, width), uniform(bound, layers, width)
        self.right, self.right_bias = glorot(layers, width, width), uniform(bound, layers, width)
        self.gamma = glorot(layers, 1, width)
        self.bias = nn.Parameter(torch.zeros(layers, width))
        self.cosine = CosineTerm() if options.cosine else None

    def forward(self, inputs: Inputs, pairs: bool) -> Outputs:
        starts = [self.start(inputs.goal)]
        for bias in self.bias[:-1]:
            starts.append(self._update(starts[-1] + bias))
        start_states = torch.stack(starts)  # [L, B, d]
        graphs = start_states.shape[:2]
        alpha, pooled = attend(self.attention, inputs, start_states.flatten(0, 1))
        pooled = pooled.unflatten(0, graphs)  # [L, B, N, d]
        left, right = _affine(pooled, self.left, self.left_bias), _affine(pooled, self.right, self.right_bias)
        start_left = _affine(start_states[:, :, None], self.left, self.left_bias)
        start = _score(start_left + right, self.gamma[:, None])
        if self.cosine is not None:
            start = start + self.cosine(inputs, inputs.cosine())
        end, loop = self._end_column(self.end(inputs.goal), left)
        block = None
        if pairs:
            gamma = self.gamma.expand(*graphs, -1).flatten(0, 1)
            block = pair_scores(left.flatten(0, 1), right.flatten(0, 1), gamma, SLOPE).unflatten(0, graphs)
        return Outputs(start=start, pairs=block, end=end, loop=loop, attention=alpha.unflatten(0, graphs))

    def losses(
        self, inputs: Inputs, labels: Labels, settings: LossSettings, epoch: int, pairs: bool
    ) -> dict[str, Tensor]:
        return sgan_losses(inputs, self(inputs, pairs), labels, settings, mining=self.options.mining)

    def _end_column(self, state: Tensor, left: Tensor) -> tuple[Tensor, Tensor]:
        """[L, B, N] and [L, B], from the end node's first state [B, d] and the candidates as sources [L, B, N, d]."""
        columns = []
        weights = zip(self.left, self.left_bias, self.right, self.right_bias, self.gamma, self.bias, strict=True)
        for candidates, (w_left, b_left, w_right, b_right, gamma, bias) in zip(left, weights, strict=True):
            sources = torch.cat([candidates, F.linear(state, w_left, b_left)[:, None]], 1)
            columns.append(_score(sources + F.linear(state, w_right, b_right)[:, None], gamma))
            if len(columns) < len(left):
                incoming = columns[-1].sigmoid()[:, None]
                state = self._update(state + (incoming @ sources / (incoming.sum(2, True) + 1e-16))[:, 0] + bias)
        column = torch.stack(columns)
        return column[..., :-1], column[..., -1]

    def _update(self, state: Tensor) -> Tensor:
        return F.dropout(F.elu(state), self.options.dropout, self.training)


def _affine(nodes: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """[L, B, N, d] through each layer's own [d, d] and [d]."""
    return torch.baddbmm(bias[:, None], nodes.flatten(1, 2), weight.mT).view(nodes.shape)


def _score(summed: Tensor, gamma: Tensor) -> Tensor:
    """Eq. 4 before the sigmoid, for one row or column."""
    return (F.leaky_relu(summed, SLOPE, inplace=True) * gamma).sum(-1)
