import zlib

import networkx as nx
import numpy as np
import pytest
from doubles import WordScorer
from hypothesis import given
from hypothesis import strategies as st

from stepgraph import Known, Planner, Request, Step, StepgraphError, limits
from stepgraph.graph.plans import Attention
from stepgraph.runtime.scoring import Dependencies, Relevance

GOAL = "Brew some green tea"
POOL = ["Green: boil water", "Green: pour water on leaves", "Walk the dog", "Green: warm cups"]


class NoiseScorer(WordScorer):
    """Arbitrary scores with many ties, which even depend on where a step stands."""

    def random(self, problem):
        return np.random.default_rng(zlib.crc32(repr([step.text for step in problem.steps]).encode()))

    def relevance(self, problems):
        return [Relevance(self.random(p).integers(0, 5, len(p.steps)) / 4) for p in problems]

    def _dependencies(self, problem):
        before, direct = self.random(problem).integers(0, 5, (2, len(problem.steps), len(problem.steps))) / 4
        return Dependencies(before, [Attention()] * len(before), direct if len(before) % 2 else None)


def by_text(plan):
    text = {step.index: step.text for step in plan.steps}
    return [(step.text, step.relevance, [text[i] for i in step.depends_on]) for step in plan.steps]


pools = st.lists(st.text("abc ", min_size=1, max_size=5).filter(str.strip), min_size=1, max_size=9)


@given(pools.flatmap(lambda pool: st.tuples(st.just(pool), st.permutations(pool))), st.floats(0, 1))
def test_promises_hold_on_any_scores(case, caution):
    (pool, shuffled), planner = case, Planner(NoiseScorer())
    for job in (planner.plan, planner.arrange):
        plan = job("goal", pool, caution=caution)
        assert nx.is_directed_acyclic_graph(plan.to_networkx())
        assert sorted(step.index for step in (*plan.steps, *plan.left_out)) == list(range(len(pool)))
        assert all(pool[step.index] == step.text for step in plan.steps)
        assert plan == job("goal", pool, caution=caution)
        assert by_text(plan) == by_text(job("goal", shuffled, caution=caution))
    assert not plan.left_out
    assert all(i < j for i, j in planner.arrange("goal", pool, ordered=True, caution=caution).edges())


def test_a_plan_names_steps_by_their_place_in_the_input(word_planner):
    plan = word_planner.plan(GOAL, POOL)
    assert plan.edges() == [(0, 1)]
    assert [sorted(stage) for stage in plan.stages()] == [[0, 3], [1]]
    assert sorted(plan.ready()) == [0, 3]
    assert plan.ready(done=[0, 3]) == [1]
    assert [step["index"] for step in plan.to_dict()["left_out"]] == [2]
    assert {(doubt.before, doubt.after, doubt.settled) for doubt in plan.doubts} == {(0, 3, "free"), (1, 3, "free")}


def test_a_hopeless_pool_gives_an_empty_plan_that_says_so(word_planner):
    plan = word_planner.plan("Fix the roof", POOL)
    assert (plan.steps, len(plan.left_out)) == ([], 4)
    assert "empty" in plan.notes[0]


def test_a_copy_is_chosen_once_but_arrange_keeps_it(word_planner):
    pool = [*POOL, "green: boil the water."]
    assert [(step.index, step.copy_of) for step in word_planner.plan(GOAL, pool).left_out] == [(2, None), (4, 0)]
    assert len(word_planner.arrange(GOAL, pool).steps) == 5


def test_caution_runs_from_parallel_to_a_chain(word_planner):
    assert word_planner.arrange(GOAL, POOL, caution=0).edges() == []
    assert len(word_planner.arrange(GOAL, POOL, caution=1).stages()) == 4


def test_known_facts_are_respected(word_planner):
    pool = [*POOL[:2], Step(text=POOL[2], id="dog"), POOL[3]]
    known = Known(exclude=["green: warm cups"], edges=[(1, "dog")], no_edges=[(0, 1)])
    plan = word_planner.plan(GOAL, pool, known=known)
    assert sorted(step.index for step in plan.steps) == [0, 1, 2]
    assert plan.edges() == [(1, 2)]


@pytest.mark.parametrize(
    ("known", "message"),
    [
        (Known(edges=[(0, 1), (1, 3), (3, 0)]), 'cycle "Green.*" -> "Green.*" -> "Green.*" -> "Green'),
        (Known(edges=[(0, 1), (1, 3)], no_edges=[(0, 3)]), "must not wait"),
        (Known(include=[2], exclude=[2]), "both needed and excluded"),
        (Known(include=["Feed the cat"]), "No step is called"),
    ],
)
def test_contradictions_are_refused(word_planner, known, message):
    with pytest.raises(StepgraphError, match=message):
        word_planner.plan(GOAL, POOL, known=known)


@pytest.mark.parametrize(
    ("goal", "steps", "message"),
    [
        (GOAL, [], "empty"),
        (" ", POOL, "goal is empty"),
        (GOAL, "steps.txt", "read_steps"),
        (GOAL, ["fine", " "], "index 1"),
        (GOAL, ["x" * (limits.TEXT_CHARACTERS + 1)], "at most"),
        (GOAL, iter(lambda: "endless", None), "more than 500"),
    ],
    ids=range(6),
)
def test_bad_input_is_refused(word_planner, goal, steps, message):
    with pytest.raises(StepgraphError, match=message):
        word_planner.arrange(goal, steps)


def test_in_a_batch_a_bad_request_costs_only_itself(word_planner):
    results = list(word_planner.many([Request(GOAL, POOL), Request(GOAL, []), Request(GOAL, POOL, select=False)] * 7))
    assert results[::3] == [word_planner.plan(GOAL, POOL)] * 7
    assert all(isinstance(result, StepgraphError) for result in results[1::3])
    assert results[2::3] == [word_planner.arrange(GOAL, POOL)] * 7
