"""The networks that find which steps wait for which.

Shapes: B guides, T tokens of the goal and all its steps, N steps, d the encoder's width, w the pair width, H heads.
"""

from typing import Any

import torch
from torch import Tensor, nn

from stepgraph.models.joint.finding import MASKED

_SAME, _GOAL, _UNORDERED, _FAR_BEFORE, _JUST_BEFORE, _JUST_AFTER, _FAR_AFTER = range(7)
_FARTHEST = 8
_PATHS = 32


class Reader(nn.Module):
    """One encoder over the words of the goal and all its steps, then SGAN's goal-guided attention inside each step."""

    def __init__(self, bert: Any, width: int, *, steps_see_steps: bool) -> None:
        super().__init__()
        size = bert.config.hidden_size
        self.embeddings, self.layers = bert.embeddings, bert.encoder.layer
        # What each head adds to its attention, by how the two tokens' steps are related.
        bias = torch.zeros(len(self.layers), _FAR_AFTER + 1, bert.config.num_attention_heads)
        bias[:, _SAME] = 1.5
        self.relation_bias = nn.Parameter(bias)
        self.word, self.goal, self.attend = nn.Linear(size, width), nn.Linear(size, width), nn.Linear(width, 1)
        if not steps_see_steps:
            self.keep_steps_apart()

    @torch.no_grad()
    def keep_steps_apart(self) -> None:
        """From now on a word attends only to its own step and to the goal, as in SGAN."""
        self.relation_bias[:, _UNORDERED:] = MASKED

    def forward(
        self, ids: Tensor, positions: Tensor, owners: Tensor, words: Tensor, ordered: Tensor, slots: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Each step's vector [B, N, d], and each token's share of its step's attention [B, T]."""
        states = self.embeddings(input_ids=ids, position_ids=positions, token_type_ids=(owners > 0).long())
        gap = owners[:, None, :] - owners[:, :, None]
        relation = torch.where(gap < 0, gap.clamp(min=-2) + _JUST_AFTER, gap.clamp(max=2) + _JUST_BEFORE)
        relation = torch.where(ordered[:, None, None] > 0, relation, _UNORDERED)
        relation = torch.where(owners[:, None, :] * owners[:, :, None] == 0, _GOAL, relation)
        relation = torch.where(gap == 0, _SAME, relation)
        kinds = (relation.flatten(1)[:, None] == torch.arange(_FAR_AFTER + 1, device=ids.device)[:, None]).float()
        padding = (owners < 0)[:, None, None, :].float() * MASKED
        for number, layer in enumerate(self.layers):
            bias = (self.relation_bias[number].T @ kinds).unflatten(-1, (ids.shape[1], ids.shape[1]))  # [B, H, T, T]
            states = layer(states, attention_mask=bias + padding)
        member = (owners[:, None, :] == slots[:, None]).float()  # [B, N, T]
        scores = self.attend(torch.tanh(self.word(states) + self.goal(states[:, :1]))).transpose(1, 2)
        alpha = (scores + (1 - member * words[:, None]) * MASKED).softmax(-1) * member
        # A step's closing token sums up what it learned from the others; it is no word, so it explains nothing.
        return (alpha + member * (1 - words[:, None])) @ states, alpha.sum(1)


class PairNetwork(nn.Module):
    """SGAN's attention between steps, refined so that the pairs agree with one another."""

    def __init__(self, size: int, width: int, rounds: int) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.Dropout(0.1), nn.Linear(size, 4 * width))
        self.distance = nn.Embedding(2 * _FARTHEST + 2, width)
        nn.init.normal_(self.distance.weight, std=0.3)
        self.overlap = nn.Linear(1, width)
        self.rounds = nn.ModuleList(_Round(width) for _ in range(rounds))
        self.score = nn.Sequential(nn.LayerNorm(width), nn.GELU(), nn.Linear(width, 2))

    def forward(self, steps: Tensor, overlap: Tensor, counts: Tensor, ordered: Tensor) -> Tensor:
        """Logits [B, N, N, 2] that j must wait for i at all, and that it waits for i directly."""
        places = torch.arange(steps.shape[1], device=steps.device)
        gap = (places - places[:, None]).clamp(-_FARTHEST, _FARTHEST) + _FARTHEST
        source, target, left, right = self.project(steps / 2).chunk(4, -1)
        pairs = (
            source[:, :, None]
            + target[:, None]
            + left[:, :, None] * right[:, None]
            + self.distance(torch.where(ordered[:, None, None] > 0, gap, 2 * _FARTHEST + 1))
            + self.overlap(overlap[..., None].sqrt())
        )
        real = places < counts[:, None]
        valid = (real[:, :, None] & real[:, None] & (places != places[:, None]))[..., None].float()
        for one_round in self.rounds:
            pairs = one_round(pairs, valid, counts[:, None, None].float())
        return torch.as_tensor(self.score(pairs).float())


class _Round(nn.Module):
    """Pair (i, j) hears from (j, i), from its row and its column, and from every path i -> k -> j."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.legs = nn.Linear(width, 2 * _PATHS)
        self.own, self.row, self.column = nn.Linear(2 * width + _PATHS, width), *(nn.Linear(width, width) for _ in "rc")
        self.update = nn.Sequential(nn.GELU(), nn.Linear(width, width))

    def forward(self, pairs: Tensor, valid: Tensor, counts: Tensor) -> Tensor:
        normal = self.norm(pairs) * valid
        first, second = (torch.sigmoid(self.legs(normal)) * valid).permute(0, 3, 1, 2).chunk(2, 1)
        paths = (first @ second).permute(0, 2, 3, 1)
        heard = (
            self.own(torch.cat([normal, normal.transpose(1, 2), 3 * paths / (paths + 2)], -1))
            + self.row(normal.sum(2) / counts)[:, :, None]
            + self.column(normal.sum(1) / counts)[:, None]
        )
        return torch.as_tensor(pairs + self.update(heard))
