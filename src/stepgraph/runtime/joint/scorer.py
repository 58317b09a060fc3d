"""The built-in model as a `Scorer`. The same code drives the exported graphs and the PyTorch networks."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from stepgraph.data.records import Step
from stepgraph.graph.decode import Decoding
from stepgraph.graph.orders import Floats, Ints
from stepgraph.graph.plans import Attention
from stepgraph.runtime.joint.language import check_english
from stepgraph.runtime.joint.settings import FINDING_TOKENS, READING_TOKENS, SHORTLIST, JointSettings
from stepgraph.runtime.joint.shortlist import set_inputs, shortlist
from stepgraph.runtime.joint.tokens import Tokens, Vocabulary, batches_by_width, unit
from stepgraph.runtime.joint.windows import GOAL_TOKENS, link_inputs, reader_inputs, reader_widths, windows
from stepgraph.runtime.scoring import Dependencies, Problem, Relevance

BATCH_TOKENS = 1536
DISCARDED = 1e-3
"""Candidates that miss the shortlist score below this, in the order of their rough fit."""


class Engine(Protocol):
    def run(self, part: str, inputs: Mapping[str, NDArray[Any]]) -> list[NDArray[Any]]:
        """The outputs of the network `part`: sketch, encoder, topics, chooser, reader or linker."""


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(logits.astype(float) / 2))


class JointScorer:
    sees_pictures = False

    def __init__(
        self,
        engine: Engine,
        settings: JointSettings,
        vocabulary: Vocabulary,
        rarity: Floats,
        decoding: Decoding | None = None,
        threads: int = 1,
    ) -> None:
        self.threads = threads
        self.engine, self.settings, self.vocabulary, self.rarity = engine, settings, vocabulary, rarity
        self.decoding, self.fingerprint = decoding or Decoding(), settings.fingerprint

    def check_text(self, goal: str, steps: Sequence[Step]) -> list[str]:
        notes, token_id = [], self.vocabulary.tokenizer.token_to_id
        if self.settings.english_only:
            notes += check_english(goal, [step.text or "" for step in steps], lambda word: bool(token_id(word)))
        if len(self.vocabulary.tokens([goal], GOAL_TOKENS + 1).flat) > GOAL_TOKENS:
            notes.append("Only the start of the goal was read: it is long.")
        return notes

    def embed(self, texts: Sequence[str]) -> Floats:
        return self.encode(self.vocabulary.tokens(texts, FINDING_TOKENS))

    def encode(self, tokens: Tokens) -> Floats:
        vectors = np.empty((len(tokens), self.settings.bert["hidden_size"]), dtype=np.float32)
        batches = batches_by_width(tokens.widths, BATCH_TOKENS)

        def fill(batch: Ints) -> None:
            vectors[batch] = self.engine.run("encoder", self.vocabulary.padded(tokens.take(batch)))[0]

        with ThreadPoolExecutor(max(1, self.threads)) as pool:  # It starts no thread until it is used.
            list(pool.map(fill, batches) if self.threads > 1 and len(batches) > 1 else map(fill, batches))
        return vectors

    def sketch(self, tokens: Tokens) -> Floats:
        """Cheap stand-ins for `encode`."""
        return self._summed("sketch", tokens)

    def with_topics(self, vectors: Floats, tokens: Tokens) -> Floats:
        """All that the set network is told of each text: the encoder's `vectors`, and then the topics'."""
        return np.hstack([vectors, self._summed("topics", tokens)]) if self.settings.topic_width else vectors

    def _summed(self, part: str, tokens: Tokens) -> Floats:
        present, column = np.unique(tokens.flat, return_inverse=True)
        table = self.engine.run(part, {"ids": present})[0]
        sums = table[column[tokens.bounds[:-1]]]
        for place in range(1, tokens.lengths.max()):  # Far quicker than np.add.reduceat, and no larger than `sums`.
            longer = np.flatnonzero(tokens.lengths > place)
            sums[longer] += table[column[tokens.bounds[longer] + place]]
        return unit(sums)

    def relevance(self, problems: Sequence[Problem]) -> list[Relevance]:
        pools = [_distinct(self.tokens(p.goal, p.steps, FINDING_TOKENS)) for p in problems]
        # Small pools are read whole, so they share batches, and a text that recurs among them is encoded once.
        small = [tokens for tokens, _ in pools if len(tokens) <= SHORTLIST + 1]
        texts = Tokens.of([each.row(i).tolist() for each in small for i in range(len(each))])
        firsts, where = texts.distinct()
        encoded = self.encode(texts.take(firsts))[where]
        parts = iter(np.split(encoded, np.cumsum([len(each) for each in small])))
        found = []
        for tokens, rows in pools:
            scores, vectors = self._choose(tokens, next(parts) if len(tokens) <= SHORTLIST + 1 else None)
            found.append(
                Relevance(scores[rows], {i: vectors[row] for i, row in enumerate(rows.tolist()) if row in vectors})
            )
        return found

    def relevance_from(self, goal: str, texts: Sequence[str], vectors: Floats) -> Floats:
        tokens, rows = _distinct(self.vocabulary.tokens([goal, *texts], FINDING_TOKENS))
        first = np.unique(rows, return_index=True)[1]
        known = np.concatenate([self.encode(tokens.take(np.array([0]))), vectors[first]], dtype=np.float32)
        return self._choose(tokens, known)[0][rows]

    def _choose(self, tokens: Tokens, known: Floats | None) -> tuple[Floats, dict[int, Floats]]:
        """Scores for one pool, and the shortlist's vectors. `tokens` and `known` start with the goal."""
        if known is None:
            goal, rough = self.encode(tokens.take(np.array([0])))[0], self.sketch(tokens)[1:]
            kept, vectors = shortlist(goal, rough, lambda rows: self.encode(tokens.take(rows + 1)))
        else:
            goal, rough = known[0], known[1:]
            kept, vectors = shortlist(goal, rough, rough.__getitem__)
        tokens = tokens.take(np.concatenate([[0], kept + 1]))
        pool = (self.with_topics(np.concatenate([goal[None], vectors]), tokens), tokens, len(rough))
        scores = DISCARDED * (1 + (rough @ goal).astype(float)) / 2
        logits = self.engine.run("chooser", set_inputs([pool], self.rarity))[0][-1, 0, 1:]
        scores[kept] = DISCARDED + (1 - DISCARDED) * sigmoid(logits)
        return scores, dict(zip(kept.tolist(), vectors, strict=True))

    def dependencies(self, problems: Sequence[Problem]) -> list[Dependencies]:
        found = []
        guides = [(self.tokens(p.goal, p.steps, READING_TOKENS), p.ordered) for p in problems]
        for problem, (logits, alphas) in zip(problems, self.read(guides), strict=True):
            chances = sigmoid(logits / self.settings.temperatures[problem.ordered])
            words = [self.vocabulary.words(step.text or "", a) for step, a in zip(problem.steps, alphas, strict=True)]
            found.append(
                Dependencies(
                    before=chances[..., 0],
                    direct=chances[..., 1],
                    attention=[Attention(words=weights) for weights, _ in words],
                    cut=[number for number, (_, cut) in enumerate(words) if cut],
                )
            )
        return found

    def read(self, guides: Sequence[tuple[Tokens, bool]]) -> list[tuple[Floats, list[Floats]]]:
        """For each guide, its pairs' logits [n, n, 2] and each step's attention over its tokens."""
        parts = [
            (number, tokens.take(np.array([0, *(step + 1 for step in span)])), span, answered)
            for number, (tokens, _) in enumerate(guides)
            for span, answered in windows(tokens.lengths[1:])
        ]
        size = self.settings.bert["hidden_size"]
        vectors = [np.empty((1, len(tokens) - 1, size), dtype=np.float32) for tokens, _ in guides]
        alphas: list[list[Floats]] = [[np.empty(0)] * (len(tokens) - 1) for tokens, _ in guides]
        nearby: list[list[tuple[slice, Floats]]] = [[] for _ in guides]
        for batch in batches_by_width(reader_widths([part[1] for part in parts]), BATCH_TOKENS):
            mine = [parts[i] for i in batch]
            inputs = reader_inputs([(tokens, guides[number][1]) for number, tokens, _, _ in mine], self.vocabulary)
            steps, alpha = self.engine.run("reader", inputs)
            word_owners = inputs["owners"] * inputs["words"]
            for row, (number, tokens, span, answered) in enumerate(mine):
                if guides[number][1] and len(span) < len(alphas[number]):
                    local = self._link(steps[row : row + 1, : len(span)], (tokens, True))
                    nearby[number].append((slice(span.start, span.stop), local))
                for step in answered:
                    vectors[number][0, step] = steps[row, step - span.start]
                    alphas[number][step] = alpha[row, word_owners[row] == step - span.start + 1]
        logits = [self._link(steps, guide) for steps, guide in zip(vectors, guides, strict=True)]
        # Among very many steps the pair network grows lax, so a wait that a window shows on its own is kept.
        for whole, found in zip(logits, nearby, strict=True):
            for place, local in found:
                whole[place, place] = np.maximum(whole[place, place], local)
        return list(zip(logits, alphas, strict=True))

    def _link(self, steps: Floats, guide: tuple[Tokens, bool]) -> Floats:
        return np.asarray(self.engine.run("linker", {"steps": steps, **link_inputs([guide], self.rarity)})[0][0])

    def tokens(self, goal: str, steps: Sequence[Step], most: int) -> Tokens:
        first, rest = (
            self.vocabulary.tokens([goal], GOAL_TOKENS),
            self.vocabulary.tokens([s.text or "" for s in steps], most),
        )
        return Tokens(np.concatenate([first.flat, rest.flat]), np.concatenate([[0], rest.bounds + len(first.flat)]))


def _distinct(tokens: Tokens) -> tuple[Tokens, Ints]:
    """The goal and each different step; and for each step, its place among the different ones."""
    firsts, places = tokens.take(np.arange(1, len(tokens))).distinct()
    return tokens.take(np.concatenate([[0], firsts + 1])), places
