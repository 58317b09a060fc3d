"""The paper's losses, as its authors compute them. Each is summed over layers.

Shapes: L layers, B goals, N candidates, K tokens or cells, V = N + 2 nodes, M entries of one group.
"""

import math
from typing import Literal, TypeAlias

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor

from stepgraph.models.settings import Settings
from stepgraph.models.tensors import Inputs, Labels, Outputs

EPSILON = 1e-15
NEGATIVES = 3
"""Hard negatives kept for each positive."""
MOST_COST = 100

Agreement: TypeAlias = Literal["jsd", "sim", "cc"]


class LossSettings(Settings):
    attention: Literal["kl"] | Agreement | None = "kl"
    """How attention is compared with its labels. None leaves the attention loss out."""
    flow: bool = True
    agreement: Agreement = "jsd"
    """The s of the flow scores."""
    label_share: float = Field(1, ge=0, le=1)
    """The share of training procedures that have an attention loss and flow terms. Smaller shares nest in larger."""
    first_stage: float = Field(0.2, ge=0, lt=1)
    """The share of the epochs before pairs of steps are trained."""


def sgan_losses(
    inputs: Inputs, outputs: Outputs, labels: Labels, settings: LossSettings, *, mining: bool = True
) -> dict[str, Tensor]:
    """Eq. 14. Without `outputs.pairs` it is the loss of the first stage."""
    terms = {
        "edges": edge_loss(outputs, labels) if mining else _row_loss(outputs, labels) + own_edge_loss(outputs, labels)
    }
    if settings.label_share == 0:
        return terms
    alpha = outputs.own_attention(labels.owners)
    if alpha is not None and settings.attention:
        terms["attention"] = attention_loss(alpha, inputs, labels, settings.attention)
    if settings.flow and outputs.pairs is not None:
        agreed = torch.ones_like(outputs.start[:, 0])
        if alpha is not None:
            agreed = torch.where(inputs.labelled, agreement(alpha, inputs, settings.agreement), 1)
        counted = labels.known & labels.supervised
        flow_out, flow_in = flow_scores(outputs.probabilities(), labels.graph, agreed)
        terms |= {"flow_out": -mean_where(flow_out, counted), "flow_in": -mean_where(flow_in, counted)}
    return terms


def mean_where(values: Tensor, counted: Tensor) -> Tensor:
    """The sum over layers of the mean over the counted entries, or 0 if none counts."""
    return torch.where(counted, values, 0).sum() / counted.sum().clamp(min=1)


def edge_loss(outputs: Outputs, labels: Labels) -> Tensor:
    """Eq. 15 over the positives and the hardest negatives of row 0, the end column and the block of pairs."""
    graph, steps = labels.graph, labels.most_steps
    groups = [_mine(outputs.start.float(), labels.belongs, steps, forbidden=2)]
    if outputs.end is not None:
        groups.append(_mine(outputs.end_column, graph[:, 1:, -1], steps + 1, forbidden=1))
    if outputs.pairs is not None:
        block = graph[:, 1:-1, 1:-1].flatten(1)
        groups.append(_mine(outputs.block.float().flatten(2), block, steps * (steps - 1) // 2, forbidden=0))
    costs, counts = zip(*groups, strict=True)
    return torch.stack(costs).sum() / torch.stack(counts).sum()


def _mine(logits: Tensor, positive: Tensor, most: int, forbidden: int) -> tuple[Tensor, Tensor]:
    """The total cost of the entries kept from [L, B, M], and how many one layer keeps.

    No goal has more than `most` positives. The group also has `forbidden` entries that cost nothing, yet count.
    A goal without positives keeps nothing, which is why unknown edges need no mask.
    """
    size, positives = positive.shape[1], positive.sum(1)
    negatives = torch.minimum(NEGATIVES * positives, size + forbidden - positives)
    with torch.no_grad():  # The positives come first, and then the negatives from the hardest down.
        order = logits.masked_fill(positive, math.inf).topk(min(size, (NEGATIVES + 1) * most)).indices
    place, picked = torch.arange(order.shape[-1], device=order.device), logits.gather(2, order)
    costs = F.softplus(torch.where(place < positives[:, None], -picked, picked)).clamp(max=MOST_COST)
    return (costs * (place < (positives + negatives)[:, None])).sum(), (positives + negatives).sum()


def _row_loss(outputs: Outputs, labels: Labels) -> Tensor:
    """Cross-entropy on row 0, the goals' own steps weighing as much as all the distractors."""
    start = outputs.start.float()
    return mean_where(F.softplus(-start), labels.belongs) + mean_where(F.softplus(start), ~labels.belongs)


def own_edge_loss(outputs: Outputs, labels: Labels) -> Tensor:
    """Cross-entropy on the edges that leave each goal's own steps, for one another and for the end."""
    own = labels.belongs & labels.known[:, None]
    others = ~torch.eye(own.shape[1], dtype=torch.bool, device=own.device) & (outputs.pairs is not None)
    counted = torch.cat([own[:, :, None] & own[:, None] & others, own[..., None]], 2)
    logits = torch.cat([outputs.block, outputs.end_column[..., :-1, None]], 3)
    return mean_where(F.softplus(torch.where(labels.graph[:, 1:-1, 1:], -logits, logits)), counted)


def attention_loss(alpha: Tensor, inputs: Inputs, labels: Labels, kind: Literal["kl"] | Agreement = "kl") -> Tensor:
    """Eqs. 6 and 7, over the steps that have labels, from alpha [L, N, K]."""
    distance = _kl(_target(inputs), alpha) if kind == "kl" else 1 - agreement(alpha, inputs, kind)
    return mean_where(distance, inputs.labelled & (labels.owners >= 0) & labels.supervised[labels.owners])


def agreement(alpha: Tensor, inputs: Inputs, kind: Agreement) -> Tensor:
    """Eq. 13 and its two alternatives: [L, N] from 0 to 1."""
    target = _target(inputs)
    if kind == "sim":
        return torch.minimum(alpha, target).sum(-1)
    if kind == "jsd":
        middle = (alpha + target) / 2
        return 1 - (_kl(alpha, middle) + _kl(target, middle)) / (2 * math.log(2))
    mean = 1 / inputs.valid.sum(1, keepdim=True)  # Both add up to 1.
    varies = inputs.marked.any(1) & (inputs.marked != inputs.valid).any(1)
    correlation = F.cosine_similarity((alpha - mean) * inputs.valid, (target - mean) * inputs.valid, dim=-1)
    return (1 + correlation * varies) / 2


def flow_scores(edges: Tensor, graph: Tensor, agreed: Tensor) -> tuple[Tensor, Tensor]:
    """Eqs. 8 to 12: S_out and S_in, each [L, B], from P [L, B, V, V], G [B, V, V] and s [L, N]."""
    true = edges * graph
    leaving = true.sum(3)
    share_out = leaving / (edges.sum(3) + EPSILON)
    share_in = true.sum(2) / (edges.sum(2) + EPSILON)
    weight = F.pad(F.pad(agreed, (1, 0), value=1), (0, 1))[:, None] / graph.sum(2).clamp(min=1)
    sources = graph[:, 0].sum(1) + 1
    flow_out = (weight * share_out * leaving).sum(2)
    flow_in = (weight * (true * share_in[:, :, None]).sum(3)).sum(2)
    return flow_out / sources, flow_in / sources


def ranking_loss(scores: Tensor, *, hardest: bool, margin: float = 0.2) -> Tensor:
    """VisualHow's hinge, both ways. `scores[a, b]` is example b's answer under example a's query."""
    own = scores.diagonal()[:, None]
    others = ~torch.eye(len(scores), dtype=torch.bool, device=scores.device)
    costs = (margin + torch.stack([scores, scores.T]) - own).relu() * others
    return costs.amax(2).sum() if hardest else costs.sum()


def _target(inputs: Inputs) -> Tensor:
    mass = (inputs.marked + EPSILON) * inputs.valid
    return mass / mass.sum(1, keepdim=True)


def _kl(p: Tensor, q: Tensor) -> Tensor:
    return (p * (p / (q + EPSILON) + EPSILON).log()).sum(-1)
