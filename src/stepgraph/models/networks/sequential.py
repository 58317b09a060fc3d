"""SEQ GAP, GPO and ATT: a reconstruction from VisualHow's next-step retriever and dependency classifier.

The SGAN paper reports them as one model for both tasks, and that model was not released.

Shapes: B goals, N candidates, K tokens or cells, T tokens in a goal, d width.
"""

import math
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stepgraph.metrics.scores import MODALITIES
from stepgraph.models.losses import attention_loss, own_edge_loss, ranking_loss
from stepgraph.models.network import Inputs, Labels, LossSettings, Network, Outputs, Settings
from stepgraph.models.networks.gpo import Gpo
from stepgraph.models.networks.parts import AdditiveAttention, CosineTerm, attend, masked_mean, masked_softmax
from stepgraph.models.pairs import pair_scores

ATTENTION_WEIGHT = 0.2


class SequentialOptions(Settings):
    pooling: Literal["gap", "gpo", "att"] = "att"
    cosine: bool = False
    """Add a learned multiple of the encoders' goal-step cosine to row 0's logit."""


class Sequential(Network):
    Options = SequentialOptions

    def __init__(self, width: int, options: SequentialOptions) -> None:
        super().__init__(width, options)
        if options.pooling == "gpo":
            self.gpo = nn.ModuleDict({name: Gpo() for name in ("goal", *MODALITIES)})
        if options.pooling == "att":
            half = width // 2
            self.attention = nn.ModuleDict({modality: AdditiveAttention(width, half) for modality in MODALITIES})
            self.goal_attention = nn.Sequential(nn.Linear(width, half, False), nn.Tanh(), nn.Linear(half, 1, False))
        # The history holds only a dummy step, whose pooled vectors are constants: the bias stands for them.
        self.history = nn.Linear(width, width)
        self.gru = nn.GRU(width, width // 2, batch_first=True, bidirectional=True)
        self.query = nn.Linear(width // 2, width)
        self.scale, self.offset = nn.Parameter(torch.tensor(1.0)), nn.Parameter(torch.tensor(-2.0))
        # The classifier's first layer on [z_i; z_goal; z_j; z_goal], split by what it reads.
        self.source, self.target = nn.Linear(width, 2 * width, False), nn.Linear(width, 2 * width, False)
        self.context, self.verdict = nn.Linear(width, 2 * width), nn.Linear(2 * width, 1)
        self.end = nn.Parameter(torch.randn(width))
        self.cosine = CosineTerm() if options.cosine else None

    def forward(self, inputs: Inputs, pairs: bool) -> Outputs:
        goal, steps, alpha = self._pool(inputs)
        with torch.autocast(goal.device.type, enabled=False):
            history = self.gru(self.history(goal.float())[:, None])[0].view(len(goal), 2, -1).mean(1)
        start = self.scale * (steps * self.query(history)[:, None]).sum(2).float() + self.offset
        if self.cosine is not None:
            start = start + self.cosine(inputs, inputs.cosine())
        attention = None if alpha is None else alpha[None]
        if not pairs:
            return Outputs(start=start[None], attention=attention)
        nodes = _same_length(torch.cat([steps, self.end.expand(len(steps), 1, -1)], 1))
        left = self.source(nodes[:, :-1]) + self.context(_same_length(goal))[:, None]
        right, weight = self.target(nodes).expand(len(goal), -1, -1), self.verdict.weight.expand(len(goal), -1)
        logits = (pair_scores(left, right, weight, slope=0) + self.verdict.bias)[None]
        return Outputs(start=start[None], pairs=logits[..., :-1], end=logits[..., -1], attention=attention)

    def _pool(self, inputs: Inputs) -> tuple[Tensor, Tensor, Tensor | None]:
        """The goals [B, d], the steps [B or 1, N, d] and, where there is any, the attention [B, N, K]."""
        tokens, valid = inputs.goal_tokens, inputs.goal_valid
        if self.options.pooling == "gap":
            return masked_mean(tokens, valid), masked_mean(inputs.vectors, inputs.valid)[None], None
        if self.options.pooling == "gpo":
            steps = inputs.by_modality(lambda modality: self.gpo[modality](inputs.vectors, inputs.valid))
            return self.gpo["goal"](tokens, valid), steps[None], None
        alpha, steps = attend(self.attention, inputs, inputs.goal)
        weights = masked_softmax(self.goal_attention(tokens)[..., 0], valid)
        return (weights[..., None] * tokens).sum(1), steps, alpha

    def losses(
        self, inputs: Inputs, labels: Labels, settings: LossSettings, epoch: int, pairs: bool
    ) -> dict[str, Tensor]:
        outputs = self(inputs, True)
        start, belongs = outputs.start[0], labels.belongs
        answers = torch.rand(belongs.shape).to(start.device).masked_fill(~belongs, -1).argmax(1)
        terms = {
            "ranking": ranking_loss(start[:, answers] / self.scale, hardest=epoch > 0) / len(start),
            "start": F.binary_cross_entropy_with_logits(start, belongs.float()),
            "edges": own_edge_loss(outputs, labels),
        }
        if settings.attention and (alpha := outputs.own_attention(labels.owners)) is not None:
            terms["attention"] = ATTENTION_WEIGHT * attention_loss(alpha, inputs, labels, settings.attention)
        return terms


def _same_length(vectors: Tensor) -> Tensor:
    """Unit length, times the square root of the width: the scale that the next layer's first weights expect."""
    return F.normalize(vectors, dim=-1) * math.sqrt(vectors.shape[-1])
