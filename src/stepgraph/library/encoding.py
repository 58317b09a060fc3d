"""Giving a library's units their vectors. Shapes: n steps, d numbers in a vector."""

import numpy as np

from stepgraph.graph.orders import Floats
from stepgraph.library.store import Store
from stepgraph.progress import track
from stepgraph.runtime.joint.tokens import unit as unit_length
from stepgraph.runtime.scoring import Embedder

BATCH_UNITS = 512


def key_of(matrix: Floats) -> Floats:
    """One vector [d] for a guide [1 + n, d]: halfway between its title and the centre of its steps."""
    return unit_length(matrix[0] + unit_length(matrix[1:].sum(0)))


def encode_missing(store: Store, embedder: Embedder) -> int:
    """Encode the units that have no vectors, and return the number of their steps."""
    units = store.numbers("SELECT number FROM units WHERE number NOT IN (SELECT unit FROM keys) ORDER BY number")
    steps = 0
    for start in track(range(0, len(units), BATCH_UNITS), "Encoding"):
        texts = {unit: store.entry(unit).texts() for unit in units[start : start + BATCH_UNITS]}
        distinct = sorted({text for some in texts.values() for text in some if text})
        vectors = embedder.embed(distinct)
        store.state.width = vectors.shape[1]
        found = dict(zip(distinct, vectors, strict=True)) | {"": np.zeros_like(vectors[0])}
        for unit, some in texts.items():
            matrix = np.stack([found[text] for text in some])
            store.put_vectors(unit, key_of(matrix), matrix)
            steps += len(some) - 1
    return steps
