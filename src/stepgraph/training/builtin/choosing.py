"""Stages 4 and 5, on the vectors of procedures that the encoder has not seen: the sketch, then the set network."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from stepgraph.graph.orders import Floats, Ints
from stepgraph.models.joint.network import JointNetwork
from stepgraph.runtime.joint.shortlist import set_inputs, shortlist
from stepgraph.training.builtin.corpus import Corpus
from stepgraph.training.builtin.recipe import Choosing, Sketching

_STRANGERS = ((0, 0, 0.07), (1, 4, 0.33), (5, 12, 0.5), (13, 400, 0.1))
"""How many other procedures a pool holds: from, to, and the share of pools."""


class SketchObjective:
    """The sum of a text's token vectors imitates the encoder's vector."""

    def __init__(self, network: JointNetwork, corpus: Corpus, vectors: Floats, settings: Sketching) -> None:
        self.whole, self.network, self.settings = network, network.sketch, settings
        self.tokens, self.vectors = corpus.tokens, vectors

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [{"params": [p for p in self.network.parameters() if p.requires_grad], "lr": self.settings.rate}]

    def updates(self, epoch: int) -> list[list[Ints]]:
        order = np.random.default_rng(epoch).permutation(len(self.tokens))
        return [[batch] for batch in np.array_split(order, len(order) // 512 + 1)]

    def losses(self, piece: Ints, epoch: int) -> dict[str, Tensor]:
        tokens = self.tokens.take(piece)
        present, column = np.unique(tokens.flat, return_inverse=True)
        arrays = {"ids": present, "column": column, "starts": tokens.bounds[:-1], "target": self.vectors[piece]}
        ids, columns, starts, target = self.whole.tensors_for(arrays).values()
        sums = functional.embedding_bag(columns, self.network(ids).float(), starts, mode="sum")
        return {"distance": 1 - functional.cosine_similarity(sums, target.float()).mean()}

    def validate(self, epoch: int) -> dict[str, float]:
        return {}


@dataclass(frozen=True)
class _Pool:
    texts: Ints
    """The goal, then the shortlist."""
    size: int


class ChoosingObjective:
    """Pools of three to thousands of steps, with strangers both random and on topic, and at times nothing else."""

    def __init__(
        self, network: JointNetwork, corpus: Corpus, vectors: Floats, rough: Floats, settings: Choosing
    ) -> None:
        self.whole, self.network, self.corpus, self.settings = network, network.chooser, corpus, settings
        self.vectors, self.rough, self.goals = vectors, rough, vectors[corpus.starts[:-1]]
        self.described = network.scorer().with_topics(vectors, corpus.tokens)
        self.rarity = network.rarity.cpu().numpy()
        self.owners = np.repeat(np.arange(len(corpus)), np.diff(corpus.starts))
        self.members: Ints = np.arange(len(corpus))
        """The procedures whose goals are asked about."""
        self.rejects: dict[int, int] = {}
        """For some of them, a procedure that holds steps known not to belong."""

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [{"params": list(self.network.parameters()), "lr": self.settings.rate}]

    def updates(self, epoch: int) -> list[list[tuple[Ints, int]]]:
        """A batch's pools are of one kind of size, so that little of it is padding."""
        random = np.random.default_rng(epoch)
        batches = np.array_split(random.permutation(self.members), len(self.members) // 16 + 1)
        kinds = random.choice(len(_STRANGERS), len(batches), p=[share for _, _, share in _STRANGERS])
        counts = [int(np.expm1(random.uniform(*np.log1p([_STRANGERS[k][0], _STRANGERS[k][1] + 1])))) for k in kinds]
        pieces = list(zip(batches, counts, strict=True))
        return [pieces[start : start + 2] for start in range(0, len(pieces), 2)]

    def _pool(self, member: int, count: int, random: np.random.Generator) -> _Pool:
        corpus, family = self.corpus, self.corpus.families[member]
        strangers = random.integers(len(corpus), size=count)
        if count and random.random() < self.settings.on_topic:
            among = random.integers(len(corpus), size=int(np.exp(random.uniform(np.log(50), np.log(1500)))))
            fit = np.where(corpus.families[among] == family, -1, self.goals[among] @ self.goals[member])
            nearest = among[np.argsort(-fit)[: min(count, random.integers(1, 5))]]
            strangers[: len(nearest)] = nearest
        strangers = np.unique(strangers[corpus.families[strangers] != family])
        others, luck = corpus.texts(strangers, goals=False), random.random()
        if random.random() < 0.15:  # Loose steps, not whole procedures.
            others = others[random.random(len(others)) < random.uniform(0.1, 0.7)]
        if member in self.rejects:
            others = np.union1d(others, corpus.texts([self.rejects[member]], goals=False))
        own = [member]
        if luck < self.settings.empty and len(others):
            own = []
        elif luck > 0.92:  # A long guide: all the parts and methods of one article.
            own = np.flatnonzero(corpus.families == family)[:5].tolist() if corpus.procedures[member].group else own
        texts = np.concatenate([corpus.texts(own, goals=False), others])
        kept, _ = shortlist(self.goals[member], self.rough[texts], lambda rows: self.vectors[texts[rows]])
        return _Pool(np.concatenate([[corpus.starts[member]], texts[kept]]), len(texts))

    def losses(self, piece: tuple[Ints, int], epoch: int) -> dict[str, Tensor]:
        random, corpus = np.random.default_rng(int(torch.randint(2**31, ()))), self.corpus
        pools = [self._pool(member, piece[1], random) for member in piece[0]]
        inputs = set_inputs(
            [(self.described[p.texts], corpus.tokens.take(p.texts), p.size) for p in pools], self.rarity
        )
        families = np.full(inputs["lengths"].shape, -1)
        for row, pool in enumerate(pools):
            families[row, : len(pool.texts)] = corpus.families[self.owners[pool.texts]]
        family = self.whole.tensors_for({"family": families})["family"]
        logits, kin = self.network(**self.whole.tensors_for(inputs))
        real, together = (family >= 0).float(), (family[:, :, None] == family[:, None]).float()
        costs = functional.binary_cross_entropy_with_logits(logits, together[:, 0].expand_as(logits), reduction="none")
        costs = (costs * real)[..., 1:].sum(-1).mean(-1) / 30
        pairs = real[:, :, None] * real[:, None] * (1 - torch.eye(real.shape[1], device=real.device))
        kinship = functional.binary_cross_entropy_with_logits(kin, together, pairs, reduction="sum") / pairs.sum()
        return {"relevance": costs[-1], "earlier rounds": costs.mean() / 3, "kinship": kinship / 6}

    def validate(self, epoch: int) -> dict[str, float]:
        return {}
