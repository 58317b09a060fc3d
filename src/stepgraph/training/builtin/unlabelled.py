"""Choosing the guides without graphs from which the network can learn most about order."""

from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge

from stepgraph.data.records import Procedure
from stepgraph.graph.orders import closure
from stepgraph.graph.targets import step_graph


def unlabelled_shares(
    guides: Sequence[Procedure], labelled: Sequence[Procedure], count: int, shares: int
) -> list[Sequence[Procedure]]:
    """About `count` of `guides` in equal shares: the first of every kind, the others of the most sequential.

    Much of wikiHow is lists of advice, whose order means nothing.
    """
    fresh = _fresh(guides, labelled)
    broad = fresh[:count:shares]
    taken = {guide.id for guide in broad}
    others = [guide for guide in fresh if guide.id not in taken]
    if not others or shares == 1 or not count:
        return [broad, *[()] * (shares - 1)]
    best = most_sequential(others, labelled, 2 * (count - len(broad)))
    # Half of them, by lot: the very top of the ranking is nearly all menus and buttons.
    picked = np.random.default_rng(0).permutation(len(best))[: count - len(broad)]
    return [broad, *([best[i] for i in part] for part in np.array_split(picked, shares - 1))]


def sequential_shares(
    guides: Sequence[Procedure], labelled: Sequence[Procedure], count: int, shares: int
) -> list[Sequence[Procedure]]:
    """The `count` most sequential of `guides`, in equal shares."""
    best = most_sequential(_fresh(guides, labelled) or guides, labelled, count)
    picked = np.random.default_rng(1).permutation(len(best))
    return [[best[i] for i in part] for part in np.array_split(np.resize(picked, max(len(picked), shares)), shares)]


def most_sequential(guides: Sequence[Procedure], labelled: Sequence[Procedure], count: int) -> list[Procedure]:
    """The `count` guides whose words most suggest that each step waits for the last."""
    words = TfidfVectorizer(sublinear_tf=True)
    ordered_pairs = [closure(step_graph(p)).sum() / max(1, len(p.steps) * (len(p.steps) - 1) / 2) for p in labelled]
    guess = Ridge(solver="lsqr").fit(words.fit_transform(map(_text, labelled)), ordered_pairs)
    return [guides[i] for i in np.argsort(-guess.predict(words.transform(map(_text, guides))), kind="stable")[:count]]


def _fresh(guides: Sequence[Procedure], labelled: Sequence[Procedure]) -> list[Procedure]:
    known = {procedure.id for procedure in labelled}
    return [guide for guide in guides if guide.id not in known and len(guide.steps) > 3]


def _text(procedure: Procedure) -> str:
    return " ".join([procedure.goal, *(step.text or "" for step in procedure.steps)])
