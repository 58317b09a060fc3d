"""The input of the networks that read a goal and its steps together."""

from collections.abc import Sequence

import numpy as np

from stepgraph.graph.orders import Floats, Ints
from stepgraph.runtime.joint.tokens import Tokens, Vocabulary, rounded

WINDOW_STEPS = 20
WINDOW_TOKENS = 900
GOAL_TOKENS = 32


def windows(lengths: Ints) -> list[tuple[range, range]]:
    """Overlapping runs of steps that are read together, each with the part that it answers for.

    An ordinary guide is one window. A long one costs in proportion to its length.
    """
    size, ends = len(lengths), np.concatenate([[0], np.cumsum(lengths)])
    found: list[tuple[range, range]] = []
    done = start = 0
    while done < size:
        fits = int(np.searchsorted(ends, ends[start] + WINDOW_TOKENS, side="right")) - 1
        stop = max(min(size, start + WINDOW_STEPS, fits), done + 1)
        margin = (stop - start) // 4
        answered = size if stop == size else max(stop - margin, done + 1)
        found.append((range(start, stop), range(done, answered)))
        done, start = answered, answered - margin
    return found


def reader_widths(guides: Sequence[Tokens]) -> Ints:
    return rounded(np.array([len(tokens.flat) + len(tokens) + 1 for tokens in guides], dtype=int))


def reader_inputs(guides: Sequence[tuple[Tokens, bool]], vocabulary: Vocabulary) -> dict[str, Ints]:
    """For each guide's tokens (the goal's first) and whether it is ordered: one row of [B, T] arrays.

    `owners` is 0 on the goal, k on step k and -1 on padding. `positions` restart in each step, so nothing but
    `owners` tells the steps' order, and the network uses that only where `ordered` is 1.
    """
    width = reader_widths([tokens for tokens, _ in guides]).max()
    ids = np.full((len(guides), width), vocabulary.closing)
    positions, owners, words = np.zeros_like(ids), np.full_like(ids, -1), np.zeros_like(ids)
    for row, (tokens, _) in enumerate(guides):
        places = np.arange(len(tokens.flat)) + tokens.owners + 1  # After the opening id, and each closing one.
        ids[row, 0], ids[row, places], words[row, places] = vocabulary.opening, tokens.flat, 1
        owner = np.repeat(np.arange(len(tokens)), tokens.lengths + 1)
        within = np.arange(len(owner)) - (tokens.bounds[owner] + owner)
        owners[row, : len(owner) + 1] = [0, *owner]
        positions[row, 1 : len(owner) + 1] = within + np.where(owner > 0, GOAL_TOKENS // 2, 1)
    return {
        "ids": ids,
        "positions": positions,
        "owners": owners,
        "words": words,
        "ordered": np.array([ordered for _, ordered in guides], dtype=np.int64),
        "slots": np.arange(1, max(len(tokens) for tokens, _ in guides)),
    }


def link_inputs(guides: Sequence[tuple[Tokens, bool]], rarity: Floats) -> dict[str, Floats | Ints]:
    """What the pair network needs besides the steps' vectors."""
    most = max(len(tokens) for tokens, _ in guides) - 1
    overlap = np.zeros((len(guides), most, most), dtype=np.float32)
    for row, (tokens, _) in enumerate(guides):
        overlap[row, : len(tokens) - 1, : len(tokens) - 1] = tokens.overlap(rarity)[1:, 1:]
    return {
        "overlap": overlap,
        "counts": np.array([len(tokens) - 1 for tokens, _ in guides]),
        "ordered": np.array([ordered for _, ordered in guides], dtype=np.int64),
    }
