from functools import partial

import pytest
import torch
import torch.nn.functional as F
from torch.utils._python_dispatch import TorchDispatchMode

from stepgraph.models import pairs


def operands(graphs, sources, targets, width):
    torch.manual_seed(0)
    shapes = (graphs, sources, width), (graphs, targets, width), (graphs, width)
    return [torch.randn(shape, requires_grad=True) for shape in shapes]


@pytest.mark.parametrize("fused", [False, True])
@pytest.mark.parametrize(("slope", "density"), [(0.2, 1), (0.2, 0.1), (0, 0.5), (0.2, 0)])
def test_values_and_gradients_equal_the_plain_formula(monkeypatch, fused, slope, density):
    monkeypatch.setattr(pairs, "TILE", 100)  # Several tiles, the last one short.
    monkeypatch.setattr(pairs, "_compiled", partial(torch.compile, dynamic=True, fullgraph=True, backend="eager"))
    left, right, gamma = given = operands(3, 7, 5, 8)
    weights = torch.randn(3, 7, 5) * (torch.rand(3, 7, 5) < density)
    plain = (F.leaky_relu(left[:, :, None] + right[:, None], slope) * gamma[:, None, None]).sum(3)
    ours = pairs.pair_scores(left, right, gamma, slope, fused=fused)
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(torch.autograd.grad(ours, given, weights), torch.autograd.grad(plain, given, weights))


def test_the_sum_over_all_pairs_is_never_whole(monkeypatch):
    monkeypatch.setattr(pairs, "TILE", 1024 // torch.get_num_threads())
    sizes = []

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            result = function(*args, **kwargs or {})
            sizes.append(result.numel() if isinstance(result, torch.Tensor) else 0)
            return result

    given = operands(2, 16, 16, 64)
    with Watch():
        pairs.pair_scores(*given, 0.2).square().sum().backward()
    assert max(sizes) <= given[0].numel()
