import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import metrics as reference

from stepgraph.graph.algorithm1 import algorithm1
from stepgraph.graph.orders import closure, reduction, to_edges, to_matrix
from stepgraph.graph.targets import graph_target
from stepgraph.metrics import figures
from stepgraph.metrics.attention import attention_values, flow_values, strict_cc
from stepgraph.metrics.dependencies import auc, aupr, dependency_values
from stepgraph.metrics.graphs import overlap, with_ends
from stepgraph.metrics.retrieval import ranks


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans()), min_size=2, max_size=30))
def test_curves_and_f1_agree_with_scikit_learn(entries):
    scores, labels = np.array([score / 5 for score, _ in entries]), np.array([label for _, label in entries])
    assume(labels.any() and not labels.all())
    precision, recall, _ = reference.precision_recall_curve(labels, scores)
    assert auc(scores, labels) == pytest.approx(reference.roc_auc_score(labels, scores))
    assert aupr(scores, labels) == pytest.approx(reference.auc(recall, precision))
    said = scores > 0.5
    assert overlap(said, labels).f1 == pytest.approx(reference.f1_score(labels, said))
    halves = [(said[:1], labels[:1]), (said[1:], labels[1:])]
    assert figures.macro_f1(halves).value == pytest.approx(reference.f1_score(labels, said, average="macro"))
    assert figures.brier([(scores, labels)]).value == pytest.approx(reference.brier_score_loss(labels, scores))


def test_a_tied_distractor_counts_against_a_step_and_other_true_steps_do_not():
    assert ranks(np.array([0.9, 0.8, 0.5, 0.5]), np.array([True, True, True, False])).tolist() == [1, 1, 2]


def test_perfect_scores_reach_one():
    target = graph_target(to_matrix([(0, 1), (0, 2)], 3))
    values = dependency_values(target.astype(float), target) | flow_values(target.astype(float), target, np.ones(3))
    assert values == pytest.approx(dict.fromkeys(values, 1))


def test_a_single_step_has_no_auc():
    target = graph_target(to_matrix([], 1))
    assert set(dependency_values(target.astype(float), target)) == {"IoU@0.25", "IoU@0.5", "IoU@0.75"}


def test_strict_cc_gives_nothing_for_constant_attention_or_labels():
    alpha = np.array([[0.25] * 4, [0.7, 0.1, 0.1, 0.1], [0.7, 0.1, 0.1, 0.1]])
    marked = np.array([[1, 0, 0, 0], [0, 0, 0, 0], [1, 0, 0, 0]], dtype=bool)
    assert attention_values(alpha, marked)["CC"] == pytest.approx([1, 1, 1])
    assert strict_cc(alpha, marked, np.ones_like(marked)) == pytest.approx([0, 1])


def test_start_edges_go_to_roots_for_proscript_and_to_every_step_for_the_paper():
    graph, steps = to_matrix([(0, 1)], 3), np.array([True, True, False])
    assert to_edges(with_ends(graph, steps)) == [(0, 1), (1, 2), (2, 4)]
    assert to_edges(with_ends(graph, steps, every_start=True)) == [(0, 1), (0, 2), (1, 2), (2, 4)]


def test_calibration():
    forecasts = [(np.full(4, 0.25), np.array([1, 0, 0, 0], bool)), (np.full(4, 1.0), np.array([1, 1, 0, 0], bool))]
    assert figures.calibration_error(forecasts[:1]).value == 0
    assert figures.calibration_error(forecasts).value == 0.25
    assert figures.base_rate_brier(forecasts).value == 3 / 8 * 5 / 8


def test_an_interval_is_as_wide_as_the_standard_error_says():
    low, high = figures.mean([0, 1] * 200).interval()
    assert (low, high) == pytest.approx((0.5 - 1.96 * 0.025, 0.5 + 1.96 * 0.025), abs=0.006)


@pytest.mark.parametrize("figure", [figures.mean, figures.macro_f1, figures.calibration_error, figures.brier])
def test_nothing_to_measure_is_not_a_number(figure):
    assert math.isnan(figure([]).value)


def test_algorithm1_misses_about_half_of_the_orders_of_four_steps_even_on_perfect_scores():
    pairs = to_edges(np.triu(np.ones((4, 4), dtype=bool), 1))
    subsets = ([pair for bit, pair in enumerate(pairs) if mask >> bit & 1] for mask in range(64))
    orders = {closure(to_matrix(edges, 4)).tobytes(): to_matrix(edges, 4) for edges in subsets}.values()
    found = [(algorithm1(graph_target(o).astype(float))[1:-1, 1:-1] == reduction(o)).all() for o in orders]
    assert (sum(found), len(found)) == (21, 40)
