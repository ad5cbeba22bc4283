import numpy as np

from symbnn_apps._tables.model.features import find_contrasts, waves, with_contrasts


def test_a_small_difference_between_twin_columns_becomes_an_input():
    a, difference, c = np.random.default_rng(0).normal(size=(3, 500)).astype(np.float32)
    dense = np.column_stack([a, a + 0.05 * difference, c, 2 * c, np.ones(500)])
    (contrast,) = with_contrasts(dense, find_contrasts(dense))[:, 5:].T
    assert abs(np.corrcoef(contrast, difference)[0, 1]) > 0.98 and 0.8 < contrast.std() < 1.1


def test_unrelated_columns_and_short_tables_get_no_contrast():
    dense = np.random.default_rng(0).normal(size=(100, 99)).astype(np.float32)
    assert not find_contrasts(dense[:, :10]).size and not find_contrasts(dense).size


def test_waves_are_near_sines_and_cosines():
    x, frequencies = np.random.default_rng(0).normal(size=(50, 3)), np.array([[0.5, -2], [1, 3]])
    angles = 2 * np.pi * x[:, :2, None] * frequencies
    expected = np.concatenate([np.sin(angles), np.cos(angles)], axis=-1).reshape(50, 8)
    np.testing.assert_allclose(waves(x, frequencies), 0.3 * expected, atol=0.02)
