import itertools
import warnings

import keras
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tfp_symbnn import BayesianDense, SymmetryWarning, mlp, report, symmetry_masks

pytestmark = pytest.mark.filterwarnings("ignore::tfp_symbnn.SymmetryWarning")

LIGHT = """
    * . . . . . .
    . * . . . . .
    . . * . . . .
    . . . * . . .
    . . . . . . ."""
HEAVY = """
    * * * * . . .
    . * * * . . .
    . . * * . . .
    . . . * . . .
    . . . . . . ."""
SMALL = [sizes for depth in (3, 4) for sizes in itertools.product(range(1, 5), repeat=depth)]


def meets_width_condition(sizes):
    return all(d - a - b + 2 <= 1 for a, d, b in zip(sizes, sizes[1:], sizes[2:], strict=False))


def with_warning(function, *args, **kwargs):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = function(*args, **kwargs)
    return result, any(warning.category is SymmetryWarning for warning in caught)


@pytest.mark.parametrize(("scheme", "picture"), [("light", LIGHT), ("heavy", HEAVY)])
def test_masks_are_the_papers_matrices_and_alternate(scheme, picture):
    expected = np.array([line.split() for line in picture.strip().splitlines()]) == "*"
    np.testing.assert_array_equal(symmetry_masks([5, 7], scheme)[0], expected)
    np.testing.assert_array_equal(symmetry_masks([3, 5, 7], scheme)[1], np.rot90(expected, 2))
    np.testing.assert_array_equal(symmetry_masks([2, 3, 5, 7], scheme)[2], expected)


@given(st.lists(st.integers(1, 30), min_size=2, max_size=5), st.integers(0, 99))
@settings(max_examples=30)
def test_random_controls_fix_as_many_entries_and_follow_the_seed(sizes, seed):
    ks = [min(pair) - 1 for pair in itertools.pairwise(sizes)]
    for scheme, counts in [("light_random", ks), ("heavy_random", [k * (k + 1) // 2 for k in ks])]:
        masks = symmetry_masks(sizes, scheme, seed=seed)
        assert [mask.sum() for mask in masks] == counts
        assert all(map(np.array_equal, masks, symmetry_masks(sizes, scheme, seed=seed)))


def test_random_places_change_with_the_seed():
    first, second = (symmetry_masks([9, 9], "heavy_random", seed=seed)[0] for seed in (0, 1))
    assert (first != second).any()


@pytest.mark.parametrize(("scheme", "expected"), [("heavy", 0), ("light", 21)])
def test_warning_agrees_with_brute_force(scheme, expected, movable):
    symmetric = []
    for sizes in SMALL:
        masks, warned = with_warning(symmetry_masks, sizes, scheme)
        assert warned == any(movable([np.where(mask, 0, np.inf) for mask in masks])), sizes
        if warned and meets_width_condition(sizes):
            symmetric.append(sizes)
    assert sum(map(meets_width_condition, SMALL)) == 230
    assert len(symmetric) == expected
    assert ((1, 3, 3, 1) in symmetric) == (scheme == "light")


def test_without_masks_every_neuron_moves(movable, pattern):
    model, warned = with_warning(mlp, [2, 3, 3, 2], num_data=1, activation="tanh", scheme="none")
    assert not warned
    assert movable([pattern(layer) for layer in model.layers]) == [3, 3]


@pytest.mark.parametrize(
    ("sizes", "options", "has_masks", "warns"),
    [
        ([8, 50, 1], {}, False, False),
        ([1, 20, 20, 1], {}, False, False),
        ([8, 50, 50, 2], {}, True, False),
        ([2, 200, 50, 1], {}, True, False),
        ([2, 200, 50, 1], {"scheme": "heavy"}, True, True),
        ([8, 50, 1], {"fixed": "zero"}, True, True),
    ],
)
def test_default_masks_are_for_wide_deep_networks_and_never_warn(sizes, options, has_masks, warns):
    model, warned = with_warning(mlp, sizes, num_data=1, activation="tanh", **options)
    assert (any(row.fixed for row in report(model)), warned) == (has_masks, warns)


def test_warning_depends_on_the_signs(movable, pattern):
    outcomes = set()
    for seed in range(8):
        model, warned = with_warning(
            mlp, [1, 3, 3, 1], num_data=1, activation="tanh", scheme="light", seed=seed
        )
        assert warned == any(movable([pattern(layer) for layer in model.layers]))
        outcomes.add(warned)
    assert outcomes == {True, False}


def test_counts_agree_with_brute_force_on_arbitrary_patterns(rng, movable, pattern):
    for _ in range(25):
        sizes, density = rng.integers(1, 5, size=4).tolist(), rng.uniform(0, 0.6)
        layers = [
            BayesianDense(
                shape[1],
                num_data=1,
                fixed_mask=rng.random(shape) < density,
                fixed_value=rng.integers(2, size=shape),
            )
            for shape in itertools.pairwise(sizes)
        ]
        model = keras.Sequential([keras.Input(sizes[:1]), *layers])
        counts = [row.interchangeable for row in report(model)]
        assert counts == [*movable([pattern(layer) for layer in layers]), 0]


def test_warning_counts_the_neurons_and_its_remedies_work():
    with pytest.warns(SymmetryWarning, match="43 of 50.*narrow hidden layer 1 to 8") as caught:
        mlp([8, 50, 1], num_data=1, activation="relu", scheme="heavy")
    assert caught[0].filename == __file__
    assert not with_warning(symmetry_masks, [8, 8, 1])[1]
    assert not with_warning(symmetry_masks, [8, 50, 50, 1])[1]
    with pytest.warns(SymmetryWarning, match='scheme="heavy"'):
        mlp([8, 50, 50, 2], num_data=1, activation="relu", scheme="light", fixed="zero")
