"""The networks that find a goal's steps in a pool.

Shapes: B pools, N nodes (the goal, then the candidates), T tokens, U distinct tokens, d the encoder's width,
t the topics', w the set network's, H heads, F features of a pair.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

MASKED = -1e4
_HEADS, _VIEWS, _VIEW_WIDTH, _PAIR_FEATURES = 4, 2, 32, 8
_TOPICS_SHARE = 0.28


class Encoder(nn.Module):
    """One unit vector for each text."""

    def __init__(self, bert: Any) -> None:
        super().__init__()
        self.embeddings, self.layers = bert.embeddings, bert.encoder.layer

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        positions = torch.arange(ids.shape[1], device=ids.device)[None]
        states = self.embeddings(input_ids=ids, position_ids=positions, token_type_ids=torch.zeros_like(ids))
        bias = (1 - mask[:, None, None, :]).float() * MASKED
        for layer in self.layers:
            states = layer(states, attention_mask=bias)
        return functional.normalize((states.float() * mask[..., None]).sum(1), dim=-1)


class Sketch(nn.Module):
    """A vector for each token, such that their sum over a text points where the encoder's vector does.

    It costs about a hundredth of the encoder, and discards most of a large pool.
    """

    def __init__(self, words: nn.Embedding, width: int) -> None:
        super().__init__()
        size = words.embedding_dim
        self.words, self.norm = words, nn.LayerNorm(size)
        self.straight = nn.Linear(size, size)
        self.bent = nn.Sequential(nn.Linear(size, width), nn.GELU(), nn.Linear(width, size + 1))
        nn.init.eye_(self.straight.weight)

    def forward(self, ids: Tensor) -> Tensor:  # [U] -> [U, d]
        words = self.norm(self.words(ids))
        bent = self.bent(words)
        return torch.as_tensor((self.straight(words) + bent[:, 1:]) * torch.sigmoid(bent[:, :1]))


class Topics(nn.Module):
    """A vector for each token, whose sum over a text says what the text is about.

    The encoder's word embeddings are frozen. These are free, so they know which rare words go together.
    """

    def __init__(self, count: int, width: int) -> None:
        super().__init__()
        self.table = nn.Embedding(count, width)
        nn.init.normal_(self.table.weight, std=0.3)

    def forward(self, ids: Tensor) -> Tensor:  # [U] -> [U, t]
        return torch.as_tensor(self.table(ids))


class SetNetwork(nn.Module):
    """The relevance of each candidate, given all the others.

    It sees how alike the nodes are and hardly what they are about, so it carries over to new domains.
    """

    def __init__(self, size: int, width: int, rounds: int, *, topics: bool) -> None:
        super().__init__()
        self.size, self.topics = size, topics
        self.views = nn.Linear(size, _VIEWS * _VIEW_WIDTH)
        self.kind = nn.Linear(size, 8)
        self.pairs = nn.Sequential(nn.Linear(7 + _VIEWS + topics, 16), nn.ReLU(), nn.Linear(16, _PAIR_FEATURES))
        self.start = nn.Sequential(nn.Linear(_PAIR_FEATURES + 15, width), nn.GELU(), nn.Linear(width, width))
        self.rounds = nn.ModuleList(_Round(width) for _ in range(rounds))
        self.score = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 1))

    def forward(self, vectors: Tensor, overlap: Tensor, lengths: Tensor, sizes: Tensor) -> tuple[Tensor, Tensor]:
        """Logits of relevance after each round [rounds + 1, B, N], and of "same procedure" [B, N, N].

        `vectors` [B, N, d + t] holds the encoder's vector of each node, and then its topics'.
        """
        vectors, topics = vectors[..., : self.size], vectors[..., self.size :]
        places = torch.arange(vectors.shape[1], device=vectors.device)
        valid, goal = (lengths > 0).float(), (places == 0).float()
        others = valid[:, None, :] * (places[:, None] != places)  # [B, N, N]
        cosine = vectors @ vectors.transpose(1, 2)
        dissent = [topics @ topics.transpose(1, 2) - cosine] if self.topics else []
        cosine = cosine + _TOPICS_SHARE * sum(dissent)
        count = others.sum(-1).clamp(min=1)
        usual = (cosine * others).sum(-1) / count
        near = functional.normalize(torch.exp(cosine * 8 - 8) * valid[:, None, :] * (1 - 0.98 * (1 - others)), dim=-1)
        best = (cosine * others).amax(-1)
        views = (self.views(vectors) * 2).unflatten(-1, (_VIEWS, _VIEW_WIDTH)).transpose(1, 2)
        features = [
            cosine * 4,
            overlap * 4,
            (cosine - usual[:, None, :]) * 4,
            (cosine - best[:, None, :]) * 4,
            (cosine - best[:, :, None]) * 4,
            near @ near.transpose(1, 2) * 2,  # How many neighbours the two share.
            (goal[:, None] + goal).expand_as(cosine),
            *(views @ views.transpose(2, 3)).unbind(1),
            *(each * 4 for each in dissent),
        ]
        pairs = self.pairs(torch.stack(features, -1))  # [B, N, N, F]
        pool = sizes.log()[:, None].expand_as(usual) / 3
        own = [cosine[:, 0] * 4, usual * 4, best * 4, lengths.log1p(), count.log() / 3, pool, goal.expand_as(usual)]
        states = self.start(torch.cat([pairs[:, :, 0], self.kind(vectors) * 4, torch.stack(own, -1)], -1))
        logits = [self.score(states)[..., 0]]
        for one_round in self.rounds:
            belief = torch.maximum(torch.sigmoid(logits[-1]), goal) * valid
            states = one_round(states, belief, pairs, cosine, others)
            logits.append(self.score(states)[..., 0])
        return torch.stack(logits).float(), pairs[..., 0].float()


class _Round(nn.Module):
    """Each node attends to those that resemble it, and learns how likely they are to belong."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.project = nn.Linear(width, 3 * width)
        self.bias = nn.Linear(_PAIR_FEATURES, _HEADS)
        heard = 2 * width + (_HEADS + 2) * _PAIR_FEATURES + 4
        self.update = nn.Sequential(nn.Linear(heard, 2 * width), nn.GELU(), nn.Linear(2 * width, width))

    def forward(self, states: Tensor, belief: Tensor, pairs: Tensor, cosine: Tensor, others: Tensor) -> Tensor:
        normal = self.norm(states)
        query, key, value = self.project(normal).unflatten(-1, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4).unbind(0)
        scores = query @ key.transpose(2, 3) / 3 + self.bias(pairs).permute(0, 3, 1, 2) * 3
        weights = (scores + (1 - others[:, None]) * MASKED).softmax(-1)  # [B, H, N, N]
        inside, outside = belief[:, None, :] * others, (1 - belief[:, None, :]) * others
        sides = torch.stack([inside, outside], 1)
        sides = sides / (sides.sum(-1, keepdim=True) + 0.1)
        about_pairs = torch.cat([weights, sides], 1).transpose(1, 2) @ pairs  # [B, N, H + 2, F]
        kin = torch.sigmoid(pairs[..., 0])
        totals = [
            (sides[:, 0] * cosine).sum(-1) * 4,
            *(x.sum(-1).log1p() for x in (inside, inside * kin, outside * kin)),
        ]
        heard = [normal, (weights @ value).transpose(1, 2).flatten(2), about_pairs.flatten(2), torch.stack(totals, -1)]
        return torch.as_tensor(states + self.update(torch.cat(heard, -1)))
