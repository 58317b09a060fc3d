"""Scores for every pair of nodes, γ · LeakyReLU(l_i + r_j), without ever holding the [G, I, J, d] sum.

With slope s, LeakyReLU(l + r) = s l + r + (1 - s) max(l, -r). The first two terms involve no pairs, which leaves
one maximum and one dot product for each pair. The gradient of a maximum needs only which side won, and only where
the loss has a gradient at all: mining and the flow scores touch few pairs.

Shapes: G graphs, I sources, J targets, d width, E pairs with a gradient.
"""

from collections.abc import Callable
from functools import cache, reduce
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import once_differentiable

TILE = 1 << 17
"""Numbers that one thread works on at a time: they stay in its cache."""
SLICE = 32
"""Features that an exported graph compares at a time. It cannot loop over tiles, whose number varies."""


def pair_scores(left: Tensor, right: Tensor, gamma: Tensor, slope: float, *, fused: bool | None = None) -> Tensor:
    """[G, I, J] in float32, from left [G, I, d], right [G, J, d] and gamma [G, d].

    `fused` asks for compiled kernels in place of tiles, which is the default on CUDA.
    """
    if torch.compiler.is_exporting():
        return _from_maxima(left, -right, gamma, slope, _sliced_maxima(left, -right, gamma))
    with torch.autocast(left.device.type, enabled=False):
        scores: Tensor = _PairScores.apply(  # type: ignore[no-untyped-call]
            left.float(), right.float(), gamma.float(), slope, left.is_cuda if fused is None else fused
        )
    return scores


class _PairScores(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, left: Tensor, right: Tensor, gamma: Tensor, slope: float, fused: bool) -> Tensor:
        left, against = left.contiguous(), right.neg().contiguous()
        ctx.save_for_backward(left, against, gamma)
        ctx.slope, ctx.fused = slope, fused
        maxima = (_compiled(_whole_maxima) if fused else _tiled_maxima)(left, against, gamma)
        return _from_maxima(left, against, gamma, slope, maxima)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None, None]:
        left, against, gamma = ctx.saved_tensors
        wins = _compiled(_whole_wins) if ctx.fused else _sparse_wins
        by_source, by_target = wins(left, against, gradient * (1 - ctx.slope))
        by_source += ctx.slope * gradient.sum(2)[..., None]
        by_target += ctx.slope * gradient.sum(1)[..., None]
        for_gamma = torch.linalg.vecdot(left, by_source, dim=1) - torch.linalg.vecdot(against, by_target, dim=1)
        return by_source.mul_(gamma[:, None]), by_target.mul_(gamma[:, None]), for_gamma, None, None


def _from_maxima(left: Tensor, against: Tensor, gamma: Tensor, slope: float, maxima: Tensor) -> Tensor:
    row = gamma[:, None]
    return torch.add(slope * (row @ left.mT).mT - row @ against.mT, maxima, alpha=1 - slope)


def _sliced_maxima(left: Tensor, against: Tensor, gamma: Tensor) -> Tensor:
    slices = zip(*(part.split(SLICE, -1) for part in (left, against, gamma)), strict=True)
    return reduce(torch.add, (_whole_maxima(*parts) for parts in slices))


def _tiled_maxima(left: Tensor, against: Tensor, gamma: Tensor) -> Tensor:
    graphs, sources, width = left.shape
    targets = against.shape[1]
    rows = min(sources, max(1, TILE * torch.get_num_threads() // (targets * width)))
    maxima, room = left.new_empty(graphs, sources * targets), left.new_empty(rows, targets, width)
    flat = room.view(-1, width)
    for own, other, weights, results in zip(left[:, :, None], against, gamma, maxima, strict=True):
        for part, result in zip(own.split(rows), results.split(rows * targets), strict=True):
            whole = len(part) == rows
            torch.maximum(part, other, out=room if whole else room[: len(part)])
            torch.mv(flat if whole else flat[: len(result)], weights, out=result)
    return maxima.view(graphs, sources, targets)


def _sparse_wins(left: Tensor, against: Tensor, gradient: Tensor) -> tuple[Tensor, Tensor]:
    """The sums over j and over i of gradient[i, j] * (left[i] > against[j]): [G, I, d] and [G, J, d]."""
    width = left.shape[2]
    graph, i, j = gradient.nonzero().unbind(1)
    sums = torch.zeros_like(left), torch.zeros_like(against)
    edges = graph * left.shape[1] + i, graph * against.shape[1] + j, gradient[graph, i, j]
    at_once = max(1, 2 * TILE * torch.get_num_threads() // width)
    for sources, targets, weights in zip(*(part.split(at_once) for part in edges), strict=True):  # Each [E].
        won = F.embedding(sources, left.view(-1, width)).gt_(F.embedding(targets, against.view(-1, width)))
        won *= weights[:, None]
        sums[0].view(-1, width).index_add_(0, sources, won)
        sums[1].view(-1, width).index_add_(0, targets, won)
    return sums


def _whole_maxima(left: Tensor, against: Tensor, gamma: Tensor) -> Tensor:
    return (torch.maximum(left[:, :, None], against[:, None]) * gamma[:, None, None]).sum(3)


def _whole_wins(left: Tensor, against: Tensor, gradient: Tensor) -> tuple[Tensor, Tensor]:
    # The comparison is written twice, so that each sum becomes a kernel of its own and no buffer joins them.
    by_source = (gradient[..., None] * (left[:, :, None] > against[:, None])).sum(2)
    by_target = (gradient.mT[..., None] * (against[:, :, None] < left[:, None])).sum(2)
    return by_source, by_target


@cache
def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    return torch.compile(function, dynamic=True)
