"""Stage 3: a table of words, learned from nothing, in which the words of one procedure lie together."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from stepgraph.graph.orders import Ints
from stepgraph.models.joint.network import JointNetwork
from stepgraph.training.builtin.corpus import Corpus
from stepgraph.training.builtin.recipe import Topics

_SHARPNESS = 14.0


class TopicObjective:
    """Each step picks, from a batch, its own goal and the rest of its own procedure."""

    def __init__(self, network: JointNetwork, corpus: Corpus, settings: Topics) -> None:
        self.whole, self.network, self.corpus, self.settings = network, network.topics, corpus, settings

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [{"params": list(self.network.parameters()), "lr": self.settings.rate}]

    def updates(self, epoch: int) -> list[list[Ints]]:
        order = np.random.default_rng([self.settings.schedule.seed, epoch]).permutation(len(self.corpus))
        return [[batch] for batch in np.array_split(order, len(order) // self.settings.procedures + 1)]

    def losses(self, piece: Ints, epoch: int) -> dict[str, Tensor]:
        corpus = self.corpus
        texts = corpus.texts(piece, goals=True)
        tokens, owners = corpus.tokens.take(texts), np.repeat(np.arange(len(piece)), np.diff(corpus.starts)[piece])
        arrays = {
            "ids": tokens.flat,
            "starts": tokens.bounds[:-1],
            "owner": owners,
            "goal": np.isin(texts, corpus.starts),
        }
        ids, starts, owner, goal = self.whole.tensors_for(arrays).values()
        kept = (torch.rand(len(ids), device=ids.device) > self.settings.dropped_words) + 1e-3
        sums = functional.embedding_bag(ids, self.network.table.weight, starts, mode="sum", per_sample_weights=kept)
        vectors = functional.normalize(sums, dim=-1)
        wholes = vectors.new_zeros(len(piece), vectors.shape[1]).index_add(0, owner, vectors)
        steps, owner = vectors[~goal], owner[~goal]
        own = (steps * functional.normalize(wholes[owner] - steps, dim=-1)).sum(-1, keepdim=True)
        rests = (steps @ functional.normalize(wholes, dim=-1).T).scatter(1, owner[:, None], own)
        return {
            "step to rest": functional.cross_entropy(rests * _SHARPNESS, owner),
            "step to goal": functional.cross_entropy(steps @ vectors[goal].T * _SHARPNESS, owner) / 2,
        }

    def validate(self, epoch: int) -> dict[str, float]:
        return {}
