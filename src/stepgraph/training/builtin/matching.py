"""Stages 1 and 2: the encoder learns to put a goal near its steps, and the steps of one procedure near one another."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from stepgraph.graph.orders import Ints
from stepgraph.models.joint.finding import MASKED
from stepgraph.models.joint.network import JointNetwork
from stepgraph.training.builtin.corpus import Corpus
from stepgraph.training.builtin.recipe import Matching

_SHARPNESS = 20.0
_NEIGHBOURHOOD = 1500
"""On-topic procedures are sought among this many, so they are related but seldom the same task."""


class MatchingObjective:
    """Each epoch is a fresh share of the corpus: no procedure is seen twice."""

    def __init__(self, network: JointNetwork, corpus: Corpus, settings: Matching) -> None:
        self.whole, self.network, self.corpus, self.settings = network, network.encoder, corpus, settings
        order = np.random.default_rng(settings.schedule.seed).permutation(len(corpus))
        self.shares = np.array_split(order, min(len(corpus), settings.schedule.epochs))

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [{"params": [p for p in self.network.parameters() if p.requires_grad], "lr": self.settings.rate}]

    def updates(self, epoch: int) -> list[list[Ints]]:
        share = self.shares[epoch % len(self.shares)]
        order = np.concatenate(
            [self._by_topic(part) for part in np.array_split(share, len(share) // _NEIGHBOURHOOD + 1)]
        )
        batches = np.array_split(order, max(1, len(order) // self.settings.procedures))
        return [[batches[i]] for i in np.random.default_rng(epoch).permutation(len(batches))]

    def _by_topic(self, members: Ints) -> Ints:
        """`members` in an order where each is followed by the one whose goal shares most words with its own."""
        goals = self.corpus.tokens.take(self.corpus.starts[members])
        alike, left, order = goals.overlap(self.whole.rarity.cpu().numpy()), np.ones(len(members), dtype=bool), []
        for first in range(len(members)):
            for _ in range(self.settings.on_topic if left[first] else 0):
                if left.any():
                    order.append(first if left[first] else int(np.where(left, alike[first], -1).argmax()))
                    left[order[-1]] = False
        return members[order]

    def losses(self, piece: Ints, epoch: int) -> dict[str, Tensor]:
        corpus, whole = self.corpus, self.whole
        texts = corpus.texts(piece, goals=True)
        tokens = corpus.tokens.take(texts)
        batches = np.array_split(np.argsort(tokens.lengths, kind="stable"), min(len(tokens), 6))
        encoded = [self.network(**whole.tensors_for(whole.vocabulary.padded(tokens.take(b)))) for b in batches]
        texts = texts[np.concatenate(batches)]
        owners = np.searchsorted(corpus.starts, texts, side="right") - 1
        facts = {"owner": owners, "family": corpus.families[owners], "goal": corpus.starts[owners] == texts}
        owner, family, goal = whole.tensors_for(facts).values()
        with torch.autocast(owner.device.type, enabled=False):
            vectors = torch.cat(encoded).float()
            logits = vectors @ vectors.T * _SHARPNESS
        itself = torch.eye(len(owner), dtype=torch.bool, device=owner.device)
        together, apart = (owner[:, None] == owner) & ~itself, family[:, None] != family

        def contrast(rows: Tensor, columns: Tensor) -> Tensor:
            return _contrast(*(matrix[rows][:, columns] for matrix in (logits, together, apart)))

        terms = {
            "goal to step": contrast(goal, ~goal),
            "step to goal": contrast(~goal, goal) / 2,
            "step to step": contrast(~goal, ~goal),
        }
        if self.settings.the_rest:
            with torch.autocast(owner.device.type, enabled=False):
                rest = functional.normalize(together.float() @ vectors, dim=-1) @ vectors.T * _SHARPNESS
            terms["rest to step"] = self.settings.the_rest * _contrast(
                rest[~goal], itself[~goal], (apart & ~goal)[~goal]
            )
            terms["step to rest"] = self.settings.the_rest * _contrast(rest.T, itself, apart & goal) / 2
            terms["steps to goal"] = (
                self.settings.the_rest * _contrast(rest.T[goal], itself[goal], (apart & goal)[goal]) / 2
            )
        return terms

    def validate(self, epoch: int) -> dict[str, float]:
        return {}


def _contrast(scores: Tensor, true: Tensor, strangers: Tensor) -> Tensor:
    """In each row, each true partner against all the strangers, and never against another true partner."""
    rivals = scores.masked_fill(~strangers, MASKED).logsumexp(1, keepdim=True)
    return torch.as_tensor((functional.softplus(rivals - scores) * true).sum() / true.sum().clamp(min=1))
