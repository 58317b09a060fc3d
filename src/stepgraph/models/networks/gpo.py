"""The Generalized Pooling Operator (Chen et al., CVPR 2021): a learned weight for each rank of each feature.

Shapes: n sequences, K positions, d width.
"""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from stepgraph.models.networks.parts import masked_softmax

TEMPERATURE = 0.1


class Gpo(nn.Module):
    def __init__(self, code: int = 32, hidden: int = 32) -> None:
        super().__init__()
        self.gru = nn.GRU(code, hidden, batch_first=True, bidirectional=True)
        self.score = nn.Linear(hidden, 1, bias=False)
        self.table: Tensor | None = None

    def forward(self, vectors: Tensor, valid: Tensor) -> Tensor:
        """[n, d] from [n, K, d] and [n, K]."""
        lengths = valid.sum(1)
        if self.table is None:
            theta = self.weights(lengths)
        else:
            theta = self.table[lengths[:, None] - 1, torch.arange(valid.shape[1], device=valid.device)]
        ranked = vectors.mT.masked_fill(~valid[:, None], -1e4).topk(theta.shape[1]).values
        return (ranked * theta[:, None]).sum(2)

    @torch.no_grad()
    def tabulate(self, longest: int) -> None:
        """Fix the weights of every length, for export: a GRU over packed sequences cannot be traced."""
        self.table = self.weights(torch.arange(1, longest + 1, device=self.score.weight.device))

    def weights(self, lengths: Tensor) -> Tensor:
        """[n, the greatest length]. They depend on the length alone, so each length is computed once."""
        distinct, which = lengths.unique(return_inverse=True)
        positions = torch.arange(int(distinct[-1]), device=lengths.device)
        width = self.gru.input_size
        angles = positions[:, None] / 10000 ** (torch.arange(0, width, 2, device=lengths.device) / width)
        codes = torch.stack([angles.sin(), angles.cos()], -1).flatten(1).expand(len(distinct), -1, -1)
        with torch.autocast(lengths.device.type, enabled=False):
            packed = pack_padded_sequence(codes, distinct.cpu(), batch_first=True, enforce_sorted=False)
            states = pad_packed_sequence(self.gru(packed)[0], batch_first=True)[0].unflatten(2, (2, -1)).mean(2)
            return masked_softmax(self.score(states)[..., 0] / TEMPERATURE, positions < distinct[:, None])[which]
