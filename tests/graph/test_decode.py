from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from stepgraph.graph.decode import Decoding, decode
from stepgraph.graph.orders import closure, reduction, to_edges, to_matrix


def partial_orders(size):
    """Every partial order on `size` labelled steps."""
    pairs, found = list(combinations(range(size), 2)), {}
    graphs = [to_matrix([p for k, p in enumerate(pairs) if bits >> k & 1], size) for bits in range(2 ** len(pairs))]
    for order in np.unique(closure(np.array(graphs)), axis=0):
        for labels in permutations(range(size)):
            relabelled = order[np.ix_(labels, labels)]
            found[relabelled.tobytes()] = relabelled
    return list(found.values())


@pytest.mark.parametrize(("size", "count"), [(1, 1), (2, 3), (3, 19), (4, 219), (5, 4231)])
def test_perfect_scores_give_every_partial_order_back(size, count):
    orders = partial_orders(size)
    assert len(orders) == count
    for order in orders:
        expected = to_matrix(nx.transitive_reduction(nx.DiGraph(order)).edges, size)
        assert np.array_equal(decode(order.astype(float), range(size)), expected)
        assert np.array_equal(decode(order.astype(float), range(size), direct=expected.astype(float)), expected)


@st.composite
def scores(draw):
    size = draw(st.integers(1, 8))
    values = st.sampled_from([0, 0.5, 0.7, 1]) | st.floats(0, 1) | st.floats(-1e300, 1e300)
    before = draw(arrays(float, (size, size), elements=values))
    direct = draw(st.none() | arrays(float, (size, size), elements=st.sampled_from([0, 0.5, 1]) | st.floats(0, 1)))
    return before, direct, draw(st.permutations(range(size)))


@given(scores(), st.booleans(), st.floats(0, 1))
def test_any_scores_give_a_reduced_acyclic_graph(case, ordered, threshold):
    before, direct, keys = case
    graph = nx.DiGraph(decode(before, keys, direct=direct, ordered=ordered, threshold=threshold))
    assert nx.is_directed_acyclic_graph(graph)
    assert set(graph.edges) == set(nx.transitive_reduction(graph).edges)
    assert not ordered or all(i < j for i, j in graph.edges)


@given(scores())
def test_position_breaks_no_tie(case):
    before, direct, moved = case
    grid, keys = np.ix_(moved, moved), [f"step {i}" for i in range(len(before))]
    shuffled = decode(before[grid], [keys[i] for i in moved], direct=None if direct is None else direct[grid])
    assert np.array_equal(shuffled, decode(before, keys, direct=direct)[grid])


@given(scores().filter(lambda case: len(case[0]) > 3))
def test_required_and_forbidden_pairs_hold_whatever_the_scores(case):
    before, direct, (a, b, c, d, *_) = case
    reach = closure(decode(before, range(len(before)), direct=direct, required=[(a, b), (b, c)], forbidden=[(a, d)]))
    assert reach[a, b]
    assert reach[b, c]
    assert not reach[a, d]


def test_a_pair_that_is_surely_related_is_ordered_even_if_its_direction_is_unclear():
    before = np.array([[0, 0.47], [0.45, 0]])
    assert to_edges(decode(before, range(2), direct=before)) == [(0, 1)]


def test_one_weak_link_does_not_chain_two_branches():
    before = np.full((4, 4), 0.05)
    before[0, 1] = before[2, 3] = 0.95
    before[1, 2] = 0.4
    assert to_edges(decode(before, range(4), direct=before, ordered=True, threshold=0.3)) == [(0, 1), (2, 3)]


@given(arrays(bool, (7, 7)))
def test_closure_and_reduction_agree_with_networkx(matrix):
    graph = nx.DiGraph(np.triu(matrix, 1))
    assert set(to_edges(closure(np.triu(matrix, 1)))) == set(nx.transitive_closure_dag(graph).edges)
    assert set(to_edges(reduction(np.triu(matrix, 1)))) == set(nx.transitive_reduction(graph).edges)


def test_caution_moves_the_threshold_around_the_models_own():
    decoding = Decoding(before=0.4, before_ordered=0.3)
    assert [decoding.threshold(ordered=True, caution=c) for c in (0, 0.5, 0.75, 1)] == [1, 0.3, 0.15, 0]
    assert decoding.threshold(ordered=False) == 0.4
