"""Stages 6 and 8: the reader and the pair network learn which steps wait for which."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from stepgraph.data.records import Procedure
from stepgraph.graph.orders import Bools, Floats, closure, reduction, to_matrix
from stepgraph.models.joint.network import JointNetwork
from stepgraph.runtime.joint.tokens import Tokens, Vocabulary
from stepgraph.runtime.joint.windows import GOAL_TOKENS, WINDOW_STEPS, link_inputs, reader_inputs
from stepgraph.training.builtin.recipe import Linking

_STEP_TOKENS = 80


@dataclass(frozen=True)
class Example:
    rows: list[list[int]]
    """The token ids of the goal, then of each step."""
    before: Bools | None
    """The true closure, or None where the network's own ordered reading is the teacher."""
    ordered: bool
    marked: dict[int, list[int]] = field(default_factory=dict)
    """For the steps with attention labels, which of their tokens matter."""

    @property
    def length(self) -> int:
        return sum(map(len, self.rows)) + len(self.rows)

    def keep(self, steps: Sequence[int]) -> "Example":
        before = None if self.before is None else self.before[np.ix_(steps, steps)]
        marked = {new: self.marked[old] for new, old in enumerate(steps) if old in self.marked}
        return Example([self.rows[0], *(self.rows[step + 1] for step in steps)], before, self.ordered, marked)


def examples_of(procedures: Sequence[Procedure], vocabulary: Vocabulary) -> list[Example]:
    """Steps without text are left out, and so are guides left with fewer than two steps."""
    examples = []
    for procedure in procedures:
        tokens = vocabulary.tokens([procedure.goal, *(step.text or "" for step in procedure.steps)], _STEP_TOKENS)
        rows = [tokens.row(0)[:GOAL_TOKENS].tolist(), *(tokens.row(i).tolist() for i in range(1, len(tokens)))]
        before = None if procedure.edges is None else closure(to_matrix(procedure.edges, len(procedure.steps)))
        ordered = procedure.ordered and (before is None or not np.tril(before).any())
        written = [number for number, step in enumerate(procedure.steps) if step.text]
        marked = {
            number: [place for place in vocabulary.marked(step.text, step.spans) if place < _STEP_TOKENS]
            for number, step in enumerate(procedure.steps)
            if step.text and step.spans
        }
        if len(written) > 1:
            examples.append(Example(rows, before, ordered, marked).keep(written))
    return examples


def _vary(example: Example, other: Example, settings: Linking, random: np.random.Generator) -> Example:
    """The same guide as a user might bring it: in part, in paragraphs, beside another, with or without its order."""
    assert example.before is not None
    size, luck = len(example.before), random.random()
    if size > WINDOW_STEPS:
        start = int(random.integers(size - WINDOW_STEPS + 1))
        example = example.keep(range(start, start + WINDOW_STEPS))
    elif luck < settings.thinned and size > 3:
        example = example.keep(sorted(random.permutation(size)[1:].tolist()))
    elif luck < settings.thinned + settings.paragraphs and size > 5 and example.ordered:
        example = _paragraphs(example, random)
    elif luck > 1 - settings.mixed and other is not example and size + len(other.rows) <= WINDOW_STEPS:
        example = _beside(example, other, random)
    if not example.marked:
        rows = [list(compress(row, random.random(len(row)) > settings.dropped_words)) or row for row in example.rows]
        example = replace(example, rows=rows)
    return replace(example, ordered=example.ordered and random.random() < settings.ordered)


def _paragraphs(example: Example, random: np.random.Generator) -> Example:
    assert example.before is not None
    paragraph = np.cumsum([0, *(random.random(len(example.before) - 2) < 0.55), 1])
    member = np.equal.outer(np.arange(paragraph[-1] + 1), paragraph)
    rows = [[token for step in np.flatnonzero(mine) for token in example.rows[step + 1]] for mine in member]
    before = closure(np.triu(member @ example.before @ member.T, 1))
    return Example([example.rows[0], *(row[: 2 * _STEP_TOKENS] for row in rows)], before, True)


def _beside(first: Example, second: Example, random: np.random.Generator) -> Example:
    """Two guides as one, interleaved or end to end: no step of either waits for the other."""
    assert first.before is not None and second.before is not None
    cut, size = len(first.before), len(first.before) + len(second.before)
    before = np.zeros((size, size), dtype=bool)
    before[:cut, :cut], before[cut:, cut:] = first.before, second.before
    rows = [(first.rows[0] + second.rows[0])[:GOAL_TOKENS], *first.rows[1:], *second.rows[1:]]
    places = random.permutation(size) if random.random() < 0.6 else np.arange(size)
    order = np.argsort(np.concatenate([np.sort(places[:cut]), np.sort(places[cut:])]))
    return Example(rows, before, first.ordered and second.ordered).keep(order.tolist())


def _attention_targets(piece: Sequence[Example], width: int) -> Floats:
    """[B, T]: each labelled step's attention, spread evenly over its marked tokens."""
    wanted = np.zeros((len(piece), width), dtype=np.float32)
    for row, example in enumerate(piece):
        starts = 1 + np.cumsum([len(tokens) + 1 for tokens in example.rows])
        for step, places in example.marked.items():
            wanted[row, starts[step] + np.array(places, dtype=int)] = 1 / max(1, len(places))
    return wanted


class LinkingObjective:
    """`sets` hold guides with graphs. `unlabelled` ones, in their authors' order, come in shares, each used once.

    With the order in view the network is far more accurate than without. So its ordered reading of an unlabelled
    guide becomes the target for its reading of the same steps shuffled.
    """

    def __init__(
        self,
        network: JointNetwork,
        sets: Sequence[Sequence[Example]],
        unlabelled: Sequence[Sequence[Example]],
        settings: Linking,
    ) -> None:
        self.whole, self.sets, self.unlabelled, self.settings = network, sets, unlabelled, settings
        self.network, self.teacher = nn.ModuleList([network.reader, network.linker]), network
        self.rarity = network.rarity.cpu().numpy()

    def parameter_groups(self) -> list[dict[str, Any]]:
        reader, rate = self.whole.reader, self.settings.rate
        pretrained = [[p for p in part.parameters() if p.requires_grad] for part in (reader.embeddings, *reader.layers)]
        taken = {id(reader.relation_bias), *(id(p) for part in pretrained for p in part)}
        fresh = [p for p in self.network.parameters() if p.requires_grad and id(p) not in taken]
        return [
            *({"params": part, "lr": rate * 0.9**depth} for depth, part in enumerate(reversed(pretrained))),
            {"params": fresh, "lr": self.settings.head_rate},
            {"params": [reader.relation_bias], "lr": 10 * self.settings.head_rate, "weight_decay": 0.0},
        ]

    def updates(self, epoch: int) -> list[list[list[Example]]]:
        settings, random = self.settings, np.random.default_rng([self.settings.schedule.seed, epoch])
        labelled = [
            _vary(example, examples[int(random.integers(len(examples)))], settings, random)
            for examples in self.sets
            for example in examples
        ]
        goals = [example.rows[0] for example in labelled]
        for number in np.flatnonzero(random.random(len(labelled)) < settings.other_goal):
            example = labelled[number]
            labelled[number] = replace(example, rows=[goals[random.integers(len(goals))], *example.rows[1:]])
        # The first epoch makes the teacher, and the last one lets the true labels have the final word.
        taught = self.unlabelled[epoch - 1] if 0 < epoch <= len(self.unlabelled) else []
        return self._shuffled([labelled, taught], random)

    def _shuffled(self, kinds: Sequence[Sequence[Example]], random: np.random.Generator) -> list[list[list[Example]]]:
        """Updates in a random order. A piece holds examples of one kind."""
        pieces, size = [piece for examples in kinds for piece in self._batches(examples, random)], self.settings.pieces
        pieces = [pieces[i] for i in random.permutation(len(pieces))]
        return [pieces[start : start + size] for start in range(0, len(pieces), size)]

    def _batches(self, examples: Sequence[Example], random: np.random.Generator) -> list[list[Example]]:
        batches: list[list[Example]] = []
        for example in sorted(examples, key=lambda example: example.length * random.uniform(0.96, 1.04)):
            if not batches or (len(batches[-1]) + 1) * example.length > self.settings.tokens:
                batches.append([])
            batches[-1].append(example)
        return batches

    def _read(self, whole: JointNetwork, guides: Sequence[tuple[Tokens, bool]]) -> tuple[Tensor, Tensor]:
        """The pairs' logits and the tokens' attention."""
        steps, alpha = whole.reader(**whole.tensors_for(reader_inputs(guides, whole.vocabulary)))
        return whole.linker(steps, **whole.tensors_for(link_inputs(guides, self.rarity))), alpha

    def losses(self, piece: list[Example], epoch: int) -> dict[str, Tensor]:
        guides = [(Tokens.of(example.rows), example.ordered) for example in piece]
        most = max(len(example.rows) for example in piece) - 1
        truth, scored = (
            np.zeros((len(piece), most, most, 2), dtype=np.float32),
            np.zeros((len(piece), most, most), bool),
        )
        for row, example in enumerate(piece):
            size = len(example.rows) - 1
            scored[row, :size, :size] = ~np.eye(size, dtype=bool)
            if example.before is not None:
                truth[row, :size, :size] = np.stack([example.before, reduction(example.before)], -1)
                scored[row] = np.triu(scored[row]) if example.ordered else scored[row]
        target, mask = self.whole.tensors_for({"truth": truth, "scored": scored}).values()
        if taught := piece[0].before is None:
            with torch.no_grad():
                self.network.eval()
                target = torch.sigmoid(self._read(self.teacher, guides)[0]) * mask.triu(1)[..., None]
                self.network.train()
            guides = [(tokens, False) for tokens, _ in guides]
        logits, alpha = self._read(self.whole, guides)
        costs = functional.binary_cross_entropy_with_logits(logits, target, reduction="none")
        # Between weighing each guide alike and each pair alike.
        cost = ((costs.sum(-1) * mask).sum((1, 2)) / mask.sum((1, 2)).sqrt()).sum() / 50
        terms = {"taught" if taught else "labelled": cost}
        if any(example.marked for example in piece):
            wanted = self.whole.tensors_for({"wanted": _attention_targets(piece, alpha.shape[1])})["wanted"]
            terms["attention"] = -(wanted * alpha.float().clamp(min=1e-6).log()).sum() * self.settings.attention / 50
        return terms

    def validate(self, epoch: int) -> dict[str, float]:
        return {}
