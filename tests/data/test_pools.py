from collections import Counter
from collections.abc import Sequence

from hypothesis import given
from hypothesis import strategies as st

from stepgraph.data.pools import Pool, evaluation_pools, families_of, paper_pools, training_pools
from stepgraph.data.records import Procedure
from stepgraph.graph.targets import is_chain, pool_targets


def procedures(groups):
    return [Procedure(id=str(i), goal=f"goal {i}", group=f"g{g}", steps=[f"step {i}"]) for i, g in enumerate(groups)]


@given(st.lists(st.integers(0, 12), min_size=1, max_size=70), st.sampled_from([training_pools, evaluation_pools]))
def test_each_procedure_is_scored_once_in_a_full_pool_of_different_families(groups, make):
    data = procedures(groups)
    pools = make(data)
    assert Counter(p.id for pool in pools for p in pool.scored) == Counter(p.id for p in data)
    for pool in pools:
        assert len({p.family for p in pool.procedures}) == len(pool.procedures) == min(8, len(set(groups)))


def test_a_shared_goal_is_a_family_where_there_is_no_group():
    data = [Procedure(id=str(i), goal=goal, steps=["a"]) for i, goal in enumerate(["Make tea", "make  TEA", "Run"])]
    assert all({"0", "1"} - {p.id for p in pool.procedures} for pool in evaluation_pools(data))


def test_the_papers_pools_are_strided_and_cut():
    pools = paper_pools(procedures([0] * 19))
    assert [[int(p.id) for p in pool.procedures] for pool in pools] == [
        [0, 8, 1, 9, 2, 10, 3, 11],
        [4, 12, 5, 13, 6, 14, 7, 15],
    ]


def test_corrected_pools_equal_the_papers_where_nothing_needs_correcting():
    data = procedures(range(32))
    assert evaluation_pools(data).members == paper_pools(data).members


def test_training_pools_change_with_the_epoch_and_repeat_with_the_seed():
    data = procedures(range(40))
    first, again, second = (training_pools(data, seed=1, epoch=epoch).members for epoch in (0, 0, 1))
    assert first == again != second


def test_only_the_procedures_of_the_pool_asked_for_are_read():
    data, read = procedures(range(40)), []

    class OnDisk(Sequence):
        def __len__(self):
            return len(data)

        def __getitem__(self, position):
            read.append(position)
            return data[position]

    pools = training_pools(OnDisk(), families=families_of(data))[1:3]
    assert not read
    assert [int(p.id) for p in pools[0].procedures] == read


def test_a_records_distractors_join_the_pool_once_and_belong_to_nobody():
    tea = Procedure(id="a", goal="Tea", steps=["boil", "pour"], edges=[(0, 1)], distractors=["grind", "sweep"])
    coffee = Procedure(id="b", goal="Coffee", steps=["grind"], distractors=["sweep"])
    pool = Pool([tea, coffee])
    assert [step.text for step in pool.steps] == ["boil", "pour", "grind", "sweep"]
    assert pool.owners.tolist() == [0, 0, 1, -1]
    targets = pool_targets(pool)
    assert targets[:, 0].tolist() == [[0, 1, 1, 0, 0, 0], [0, 0, 0, 1, 0, 0]]
    assert targets[0, 1:].any() and not targets[1, 1:].any()  # Unknown edges teach retrieval only.


def test_a_chain_is_a_total_order_however_it_is_listed():
    assert is_chain(Procedure(id="a", goal="g", steps=list("abc"), edges=[(2, 0), (0, 1)]))
    assert not is_chain(Procedure(id="a", goal="g", steps=list("abc"), edges=[(0, 1), (0, 2)]))
