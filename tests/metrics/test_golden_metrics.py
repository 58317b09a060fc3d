import numpy as np
import pytest
from golden import GOLDEN, MODALITIES, assert_golden, golden_pool

from stepgraph.data.records import find_cycle
from stepgraph.evaluation.pooled import Evaluation
from stepgraph.graph.algorithm1 import algorithm1
from stepgraph.graph.orders import to_edges
from stepgraph.graph.targets import allowed_edges, pool_targets
from stepgraph.metrics.scores import Scores, StepAttention


@pytest.mark.parametrize("case", GOLDEN["graph_targets"])
@pytest.mark.parametrize(("form", "key"), [("closure", "G"), ("direct", "G_direct"), ("reduced", "G_reduced")])
def test_graph_targets(case, form, key):
    assert pool_targets(golden_pool([case["deps"]]), form)[0].tolist() == case[key]


def test_targets_and_allowed_edges_in_a_pool():
    case = GOLDEN["forward"]
    assert pool_targets(golden_pool(case["deps"])).tolist() == case["G"]
    assert (allowed_edges(7) == (np.array(case["P"]["image"]) > 0)).all()


@pytest.mark.parametrize("name", ["forward", "scoring"])
def test_metrics(name):
    case = GOLDEN[name]
    pool, scores = golden_pool(case["deps"]), {}
    for theirs, ours in MODALITIES.items():
        marked = np.array(case["target"][theirs], dtype=bool)
        valid = np.array(case["caption_mask"], dtype=bool) if ours == "text" else np.ones_like(marked)
        alpha = np.array(case["alpha"][theirs])[pool.owners, :, np.arange(len(marked))].swapaxes(0, 1)
        attention = StepAttention(alpha, valid, marked, np.ones(len(marked), dtype=bool))
        scores[ours] = Scores(np.array(case["P"][theirs], dtype=np.float32), attention)
    evaluation = Evaluation()
    evaluation.add(pool, scores)

    assert_golden(evaluation.rsum, case["metrics"]["RSUM"])
    for theirs, ours in MODALITIES.items():
        expected = dict(case["metrics"][theirs])
        for metric, problems in expected.pop("per_problem").items():
            for outcome, values in zip(evaluation.outcomes[ours], problems, strict=True):
                found = sorted(outcome.values["mean_rank"]) if metric == "ranks" else outcome.values[metric]
                assert_golden(found, np.ravel(values))
        assert_golden([evaluation.summary()[ours][metric] for metric in expected], list(expected.values()))


@pytest.mark.parametrize("case", GOLDEN["decode"])
@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_algorithm1(case, kind):
    scores = np.array(case["P"], dtype=kind)
    edges = to_edges(algorithm1(scores, relevance=case["lambda_r"], dependency=case["lambda_d"]))
    assert [list(edge) for edge in edges] == case["edges"]
    assert bool(find_cycle(edges)) == case["has_cycle"]
