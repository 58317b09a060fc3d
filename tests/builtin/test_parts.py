import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stepgraph.runtime.joint.settings import SHORTLIST
from stepgraph.runtime.joint.shortlist import shortlist
from stepgraph.runtime.joint.tokens import Tokens, batches_by_width, core, unit
from stepgraph.runtime.joint.weights import pack, unpack
from stepgraph.runtime.joint.windows import WINDOW_STEPS, windows


@pytest.mark.parametrize(
    "text", ["Boil water", " 3. Boil water.", "Step 12: Boil water!", "- Boil water \n", "(2) Boil water"]
)
def test_numbering_and_white_space_are_no_cue(text):
    assert text[slice(*core(text))] == "Boil water"


def test_a_quantity_is_not_numbering():
    assert core("1.5 litres go in") == (0, 16)


@given(st.lists(st.integers(1, 256), min_size=1, max_size=120))
def test_windows_answer_for_each_step_once(lengths):
    found = windows(np.array(lengths))
    assert [step for _, answered in found for step in answered] == list(range(len(lengths)))
    assert all(set(answered) <= set(span) and len(span) <= WINDOW_STEPS for span, answered in found)


@given(st.lists(st.lists(st.integers(0, 9), min_size=1, max_size=30), max_size=60))
def test_batches_hold_each_text_once_within_the_budget(rows):
    tokens = Tokens.of(rows)
    batches = batches_by_width(tokens.widths, 100)
    assert sorted(int(i) for batch in batches for i in batch) == list(range(len(rows)))
    for batch in batches:
        assert len(batch) * (tokens.lengths[batch].max() + 2) <= 100
        assert [tokens.take(batch).row(i).tolist() for i in range(len(batch))] == [rows[i] for i in batch]


def test_the_shortlist_finds_a_step_that_resembles_only_its_fellows():
    vectors = unit(np.random.default_rng(0).normal(size=(5000, 64)))
    goal, theme = np.eye(64)[:2]
    vectors[:3], vectors[3] = unit(goal + theme), theme
    asked = []
    kept, found = shortlist(goal, vectors, lambda rows: asked.extend(rows) or vectors[rows])
    assert {0, 1, 2, 3} <= set(kept.tolist())
    assert len(asked) == len(set(asked)) == SHORTLIST
    assert np.allclose(found, vectors[kept])


def test_packing_is_close_and_then_exact():
    matrix = np.random.default_rng(0).normal(size=(300, 300)).astype(np.float32)
    packed = pack({"w": matrix})
    assert packed["w"].dtype == np.int8
    assert np.abs(unpack(packed, "w") - matrix).max() < np.abs(matrix).max() / 250
    again = pack({"w": unpack(packed, "w")})
    assert all(np.array_equal(again[name], packed[name]) for name in packed)
