import numpy as np
import pytest

from symbnn_apps.ner._model.network.row_arithmetic import STEPS, Groups, Matrix, sum_rows


@pytest.mark.parametrize("width", [1, 48])
@pytest.mark.parametrize(("tokens", "groups"), [(30, 1), (30, 7), (30, 30), (1, 1)])
def test_a_few_rows_are_averaged_to_the_same_bits_as_many(tokens, groups, width):
    rng = np.random.default_rng(0)
    table, rows = rng.standard_normal((50, width), np.float32), rng.integers(50, size=tokens + 99)
    group = rng.permutation(np.arange(tokens) % groups)
    few = Groups(group).means(table, rows[:tokens])
    many = Groups(np.append(group, [groups] * 99)).means(table, rows)
    np.testing.assert_array_equal(few, many[:-1])
    expected = [table[rows[:tokens][group == own]].mean(axis=0) for own in range(groups)]
    np.testing.assert_allclose(few, expected, atol=1e-6)


def test_a_few_rows_are_summed_to_the_same_bits_as_many():
    rng = np.random.default_rng(0)
    table, rows = rng.standard_normal((50, 16), np.float32), rng.integers(50, size=(10, 99))
    many = sum_rows(table, rows)
    np.testing.assert_allclose(many, table[rows].sum(axis=0, dtype=float), atol=1e-5)
    for count in (1, 30):
        np.testing.assert_array_equal(sum_rows(table, rows[:, :count]), many[:count])


def test_a_product_is_close_and_does_not_depend_on_the_other_rows():
    rng = np.random.default_rng(0)
    values = rng.standard_normal((300, 17), np.float32)
    rows = STEPS * rng.standard_normal((99, 300), np.float32)
    together = Matrix(values).consume(rows.copy())
    assert np.abs(together - rows @ values).max() < 0.01 * np.abs(together).max()
    alone = [Matrix(values).consume(row[None].copy())[0] for row in rows]
    np.testing.assert_array_equal(together, alone)
