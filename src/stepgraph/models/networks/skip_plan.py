"""A Skip-Plan-style retriever (Li et al., ICCV 2023): our adaptation of it from action classes to a pool.

A plan is T slots. Decoder k predicts only the first step, step k + 1 and the last step, and an accumulator joins
these triples into the whole chain. A slot chooses among the candidates and a learned "no step".

Shapes: B goals, N candidates, T slots, D = T - 2 decoders, d width.
"""

from functools import partial

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

from stepgraph.errors import StepgraphError
from stepgraph.models.network import Inputs, Labels, LossSettings, Network, Outputs, Settings
from stepgraph.models.networks.parts import masked_mean, uniform

FOCUS = 1.5


class SkipPlanOptions(Settings):
    slots: int = Field(10, ge=3, le=100)
    heads: int = Field(16, ge=1)
    memory: int = Field(32, ge=1)
    """Learned vectors that each decoder attends to."""


def _mlp(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, outputs))


class Separate(nn.Module):
    """An affine map of its own for each decoder, applied to [D, ..., d] in one product."""

    def __init__(self, count: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight, self.bias = uniform(inputs**-0.5, count, inputs, outputs), uniform(0.02, count, 1, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, x.flatten(1, -2), self.weight).view(*x.shape[:-1], -1)


class Decoders(nn.Module):
    """D independent pre-norm Transformer decoder layers, each with its own memory. The norms' gains fold into
    the affine maps that follow them."""

    def __init__(self, count: int, width: int, options: SkipPlanOptions) -> None:
        super().__init__()
        self.heads, self.memory = options.heads, nn.Parameter(torch.randn(count, 1, options.memory, width))
        self.among, self.among_out = Separate(count, width, 3 * width), Separate(count, width, width)
        self.ask, self.recall = Separate(count, width, width), Separate(count, width, 2 * width)
        self.recall_out = Separate(count, width, width)
        self.feed = nn.Sequential(Separate(count, width, width), nn.ReLU(), Separate(count, width, width))

    def forward(self, x: Tensor) -> Tensor:
        """[D, B, T, d] to the same."""
        norm = partial(F.layer_norm, normalized_shape=x.shape[-1:])
        x = x + self.among_out(self._attend(*self.among(norm(x)).chunk(3, -1)))
        asked = self.ask(norm(x)).flatten(1, 2)[:, None]  # Each slot reads the memory by itself.
        x = x + self.recall_out(self._attend(asked, *self.recall(self.memory).chunk(2, -1))).view(x.shape)
        fed: Tensor = x + self.feed(norm(x))
        return fed

    def _attend(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        q, k, v = (
            part.flatten(0, 1).unflatten(2, (self.heads, -1)).transpose(1, 2) for part in (queries, keys, values)
        )
        return F.scaled_dot_product_attention(q, k, v).transpose(1, 2).reshape(queries.shape)


class SkipPlan(Network):
    Options = SkipPlanOptions
    ranks_only = True
    triples: Tensor
    """[D, 3, T]: the slots that each decoder predicts."""

    def __init__(self, width: int, options: SkipPlanOptions) -> None:
        super().__init__(width, options)
        if width % options.heads:
            raise StepgraphError(f"The width {width} is not a multiple of options.heads: change one of them.")
        slots, count = options.slots, options.slots - 2
        self.start, self.no_step = nn.Parameter(torch.randn(width)), nn.Parameter(torch.zeros(1, width))
        self.observe = _mlp(width, width, width)
        self.queries = nn.Parameter(0.02 * torch.randn(count, 1, slots - 2, width))
        self.decoders = Decoders(count, width, options)
        self.classify_triples = nn.Sequential(Separate(count, width, width), nn.GELU(), Separate(count, width, width))
        self.classify_chain = _mlp(width, width, width)
        triples = torch.tensor([(0, k + 1, slots - 1) for k in range(count)])
        self.register_buffer("triples", F.one_hot(triples).float(), persistent=False)
        self.accumulator = _mlp(count * slots, 3 * count * slots, slots)

    def forward(self, inputs: Inputs, pairs: bool) -> Outputs:
        chain = self._choices(inputs)[:, -self.options.slots :, :-1]
        best = chain.amax(1).clamp(max=-1e-6)
        return Outputs(start=(best - (-best.expm1()).log())[None])

    def _choices(self, inputs: Inputs) -> Tensor:
        """[B, 3 D + T, N + 1] log-probabilities: the triples, and then the chain."""
        shape = (len(self.triples), len(inputs.goal), -1, -1)
        first, last = self.observe(self.start)[None], self.observe(inputs.goal)[:, None]
        states = self.decoders(torch.cat([part.expand(shape) for part in (first, self.queries, last)], 2))
        triples = self.classify_triples(self.triples[:, None] @ states).transpose(0, 1).flatten(1, 2)
        spread = (states * self.triples.sum(1)[:, None, :, None]).transpose(0, 1).flatten(1, 2)
        chain = self.classify_chain(self.accumulator(spread.mT).mT)
        candidates = torch.cat([masked_mean(inputs.vectors, inputs.valid), self.no_step])
        scores: Tensor = torch.cat([triples, chain], 1) @ candidates.T / candidates.shape[1] ** 0.5
        return scores.float().log_softmax(2)

    def losses(
        self, inputs: Inputs, labels: Labels, settings: LossSettings, epoch: int, pairs: bool
    ) -> dict[str, Tensor]:
        slots = self.options.slots
        chain = slot_targets(labels, slots)
        targets = torch.cat([chain[:, self.triples.argmax(2).flatten()], chain], 1)
        chosen = self._choices(inputs).gather(2, targets[..., None])[..., 0]
        focal = -((1 - chosen.exp()).clamp(min=1e-6) ** FOCUS * chosen).mean(0)
        return {"triples": focal[:-slots].sum() / 3, "chain": focal[-slots:].mean()}


def slot_targets(labels: Labels, slots: int) -> Tensor:
    """[B, T]: the steps in an order that can be carried out, the last one in the last slot, and N for "no step"."""
    belongs = labels.belongs
    size, last = belongs.shape[1], belongs.sum(1, keepdim=True) - 1
    prerequisites = labels.graph[:, 1:-1, 1:-1].sum(1).masked_fill(~belongs, size)
    order = F.pad(prerequisites.argsort(dim=1, stable=True), (0, slots))
    early = torch.arange(slots - 1, device=order.device) < last.clamp(min=1)
    return torch.cat([torch.where(early, order[:, : slots - 1], size), order.gather(1, last)], 1)
