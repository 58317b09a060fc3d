"""The affine map from an encoder's width to the network's."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stepgraph.models.networks.parts import glorot


class Projection(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight, self.bias = glorot(outputs, inputs), nn.Parameter(torch.zeros(outputs))
        self.register_buffer("mean", torch.zeros(inputs))
        self.register_buffer("deviation", torch.ones(inputs))

    def standardise(self, sample: Tensor) -> None:
        """From now on, first give each feature the mean 0 and variance 1 over `sample` [n, inputs]."""
        deviation = sample.std(0, correction=0)
        self.mean.copy_(sample.mean(0))
        self.deviation.copy_(deviation.clamp(min=0.1 * float(deviation.mean()) + 1e-6))

    def forward(self, features: Tensor) -> Tensor:
        with torch.autocast(features.device.type, enabled=False):  # Folded into the weights, it costs nothing.
            weight = self.weight / self.deviation
            bias = self.bias - weight @ self.mean
        return F.linear(features, weight, bias)
