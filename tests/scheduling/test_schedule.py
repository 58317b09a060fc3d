import random
import runpy
from itertools import combinations, pairwise
from pathlib import Path

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stepgraph import Plan, StepgraphError
from stepgraph.graph.plans import PlanStep

BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/scheduling.py"))
as_plan, optimum, random_tasks = (BENCHMARK[name] for name in ("as_plan", "optimum", "random_tasks"))

minutes = st.sampled_from([0, 0, 0.1, 1, 2.5, 7, 30])
plans = st.lists(st.tuples(minutes, minutes, st.sets(st.integers(0, 11), max_size=3)), max_size=12).map(
    lambda rows: as_plan([(work, wait, [j for j in before if j < i]) for i, (work, wait, before) in enumerate(rows)])
)


@given(plans, st.none() | st.integers(1, 4), st.sets(st.integers(0, 11), max_size=3))
def test_no_dependency_is_broken_and_nobody_does_two_things_at_once(plan, workers, done):
    done &= {step.index for step in plan.steps}
    found = plan.schedule(workers, done)
    slots = {slot.index: slot for slot in found.steps}
    assert set(slots) == {step.index for step in plan.steps} - done
    assert all(slots[a].end <= slots[b].start + 1e-5 for a, b in plan.edges() if a in slots and b in slots)
    for slot in slots.values():
        assert slot.worker in (range(1, workers + 1) if workers and slot.waiting < slot.minutes else [None])
    for a, b in combinations(found.steps, 2):
        assert a.worker is None or a.worker != b.worker or a.end - a.waiting <= b.start + 1e-5
    assert found.critical_minutes - 1e-5 <= found.minutes <= found.serial_minutes + 1e-5
    assert found.ready == plan.ready(done) == (found.stages or [[]])[0]


@given(plans)
def test_critical_path_and_slack_agree_with_networkx(plan):
    found = plan.schedule()
    slots = {slot.index: slot for slot in found.steps}
    graph = nx.DiGraph()
    graph.add_weighted_edges_from((a, b, slots[b].minutes) for a, b in [*plan.edges(), *(("start", i) for i in slots)])
    longest = nx.dag_longest_path_length(graph)
    assert found.minutes == pytest.approx(longest) == sum(slots[i].minutes for i in found.critical_path)
    assert set(pairwise(found.critical_path)) <= set(plan.edges())
    for index, slot in slots.items():
        around = (nx.ancestors(graph, index), nx.descendants(graph, index))
        through = sum(nx.dag_longest_path_length(graph.subgraph({index, *side})) for side in around)
        assert slot.slack == pytest.approx(longest - through, abs=1e-5)
        assert slot.critical == (slot.slack == 0)


def test_small_schedules_are_close_to_the_optimum():
    rng = random.Random(0)
    cases = [(random_tasks(rng, rng.randint(4, 7)), rng.randint(1, 3)) for _ in range(150)]
    ratios = [as_plan(tasks).schedule(workers).minutes / optimum(tasks, workers) for tasks, workers in cases]
    assert 1 <= min(ratios) <= max(ratios) <= 1.1
    assert ratios.count(1) >= 0.97 * len(ratios)


def test_the_search_beats_longest_first():
    tasks = [(work, 0, []) for work in (3, 3, 2, 2, 2)]
    assert as_plan(tasks).schedule(2).minutes == optimum(tasks, 2) == 6


def test_waiting_occupies_nobody_unless_the_user_says_so():
    def plan(**fields):
        steps = [
            PlanStep(index=0, text="Bake for 30 minutes", fields=fields),
            PlanStep(index=1, text="Wash", minutes=20),
        ]
        return Plan(goal="Cake", steps=steps)

    assert (plan().schedule(1).minutes, plan(waiting="No").schedule(1).minutes) == (30, 50)
    assert not plan().schedule().guessed


def test_mistakes():
    with pytest.raises(StepgraphError, match="at least one worker"):
        as_plan([]).schedule(0)
    with pytest.raises(StepgraphError, match="no step with the index 5"):
        as_plan([(1, 0, [])]).schedule(done=[5])
