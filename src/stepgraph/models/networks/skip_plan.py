"""A Skip-Plan-style retriever (Li et al., ICCV 2023): our adaptation of it from action classes to a pool.

A plan is T slots. Decoder k predicts only the first step, step k + 1 and the last step, and an accumulator joins
these triples into the whole chain. A slot chooses among the candidates and a learned "no step".

Shapes: B goals, N candidates, T slots, D = T - 2 decoders, d width.
"""

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

from stepgraph.errors import StepgraphError
from stepgraph.models.network import Inputs, Labels, LossSettings, Network, Outputs, Settings
from stepgraph.models.networks.parts import masked_mean

FOCUS = 1.5


class SkipPlanOptions(Settings):
    slots: int = Field(10, ge=3, le=100)
    heads: int = Field(16, ge=1)
    memory: int = Field(32, ge=1)
    """Learned vectors that each decoder attends to."""


def _mlp(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, outputs))


class SkipPlan(Network):
    Options = SkipPlanOptions
    ranks_only = True

    def __init__(self, width: int, options: SkipPlanOptions) -> None:
        super().__init__(width, options)
        if width % options.heads:
            raise StepgraphError(f"The width {width} is not a multiple of options.heads: change one of them.")
        slots, count = options.slots, options.slots - 2
        self.start, self.no_step = nn.Parameter(torch.randn(width)), nn.Parameter(torch.zeros(1, width))
        self.observe = _mlp(width, width, width)
        self.queries = nn.Parameter(0.02 * torch.randn(count, slots - 2, width))
        self.memory = nn.Parameter(0.02 * torch.randn(count, options.memory, width))
        self.decoders = nn.ModuleList(
            nn.TransformerDecoderLayer(width, options.heads, width, 0, batch_first=True, norm_first=True)
            for _ in range(count)
        )
        self.classifiers = nn.ModuleList(_mlp(width, width, width) for _ in range(count + 1))
        self.accumulator = _mlp(count * slots, 3 * count * slots, slots)

    def forward(self, inputs: Inputs, pairs: bool) -> Outputs:
        chain = self._choices(inputs)[:, -self.options.slots :, :-1]
        best = chain.amax(1).clamp(max=-1e-6)
        return Outputs(start=(best - (-best.expm1()).log())[None])

    def _choices(self, inputs: Inputs) -> Tensor:
        """[B, 3 D + T, N + 1] log-probabilities: the triples, and then the chain."""
        goals, slots = len(inputs.goal), self.options.slots
        first, last = self.observe(self.start).expand(goals, 1, -1), self.observe(inputs.goal)[:, None]
        triples, spread = [], []
        for k, decoder in enumerate(self.decoders):
            queries = torch.cat([first, self.queries[k].expand(goals, -1, -1), last], 1)
            states = decoder(queries, self.memory[k].expand(goals, -1, -1))
            places = torch.tensor([0, k + 1, slots - 1], device=states.device)
            triples.append(self.classifiers[k](states[:, places]))
            spread.append(torch.zeros_like(states).index_copy(1, places, states[:, places]))
        chain = self.classifiers[-1](self.accumulator(torch.cat(spread, 1).mT).mT)
        candidates = torch.cat([masked_mean(inputs.vectors, inputs.valid), self.no_step])
        scores = torch.cat([*triples, chain], 1) @ candidates.T / candidates.shape[1] ** 0.5
        return scores.float().log_softmax(2)

    def losses(
        self, inputs: Inputs, labels: Labels, settings: LossSettings, epoch: int, pairs: bool
    ) -> dict[str, Tensor]:
        slots = self.options.slots
        places = [place for k in range(slots - 2) for place in (0, k + 1, slots - 1)] + list(range(slots))
        chosen = self._choices(inputs).gather(2, slot_targets(labels, slots)[:, places, None])[..., 0]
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
