"""A scorer with no weights, for tests of everything around the model."""

import re
import zlib

import numpy as np

from stepgraph.graph.decode import Decoding
from stepgraph.graph.plans import Attention
from stepgraph.runtime.scoring import Dependencies, Relevance


def long_words(text):
    return set(re.findall(r"\w{4,}", (text or "").lower()))


class WordScorer:
    """A step is relevant if it shares a long word with the goal, and waits for earlier steps that share one."""

    decoding = Decoding()
    sees_pictures = True

    def __init__(self, fingerprint="words"):
        self.fingerprint = fingerprint

    def embed(self, texts):
        vectors = np.full((len(texts), 64), 1e-3, dtype=np.float32)
        for row, text in enumerate(texts):
            for word in long_words(text):
                vectors[row, zlib.crc32((self.fingerprint + word).encode()) % 64] += 1
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def relevance_from(self, goal, texts, vectors):
        return np.array([0.9 if long_words(text) & long_words(goal) else 0.1 for text in texts])

    def relevance(self, problems):
        return [Relevance(self.relevance_from(p.goal, [step.text for step in p.steps], None)) for p in problems]

    def dependencies(self, problems):
        return [self._dependencies(problem) for problem in problems]

    def _dependencies(self, problem):
        words = [long_words(step.text) - long_words(problem.goal) for step in problem.steps]
        before = np.triu([[0.9 if a & b else 0.35 for b in words] for a in words], 1)
        spans = [[match.span() for match in re.finditer(r"\S+", step.text or "")] for step in problem.steps]
        return Dependencies(before, [Attention(words=[(*span, 1 / len(s)) for span in s]) for s in spans])
