import numpy as np
import pytest

from stepgraph import Step
from stepgraph.graph.copies import find_copies


def copies(first, second, cosine):
    vectors = {0: np.array([1.0, 0]), 1: np.array([cosine, (1 - cosine**2) ** 0.5])}
    return find_copies([Step(text=first), Step(text=second)], [0, 1], vectors)


@pytest.mark.parametrize(
    ("first", "second", "cosine"),
    [
        ("Boil the water.", "boil  water", 0.0),
        ("Chop the onions", "Chop an onion", 0.92),
        ("Stir the paint", "Stir the paint well", 0.92),
        ("Switch the oven on to preheat", "Turn the oven on to preheat", 0.96),
    ],
)
def test_copies(first, second, cosine):
    assert copies(first, second, cosine) == {1: 0}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Sew the left sleeve", "Sew the right sleeve"),
        ("Tighten bolt 1", "Tighten bolt 2"),
        ("Add 1.5 litres", "Add 15 litres"),
        ("Set it to -5", "Set it to 5"),
        ("Rinse the rice", "Rinse the rice again"),
        ("Screw the cap", "Unscrew the cap"),
        ("Turn the power on", "Turn the power off"),
        ("Pour from the pot to the bowl", "Pour from the bowl to the pot"),
    ],
)
def test_steps_that_differ_stay_apart_however_close_their_vectors(first, second):
    assert copies(first, second, 0.999) == {}
