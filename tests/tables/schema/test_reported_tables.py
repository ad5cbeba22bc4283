"""Files that were once misread. Their targets are linear, so least squares shows a right read."""

import numpy as np
import pytest

from symbnn_apps._tables.reading.reader import read_table
from symbnn_apps._tables.schema.encoding import encode
from symbnn_apps._tables.schema.training_set import training_set


@pytest.mark.parametrize(
    ("files", "target", "options", "rows", "expected", "within"),
    [
        ("durations_hmmss", "cost", {}, 200, [83.75, 720, 1650], 15),
        ("durations_mmss", "cost", {"missing": "fill"}, 200, [5.5, 20, 32.25], 0.5),
        ("durations_over_24_minutes", "cost", {}, 200, [28.5, 52.25], 0.5),
        ("true_false", "price", {}, 200, [250, 200], 3),
        ("quoted_hash_first_cell", "cost", {"drop": ["ticket"]}, 60, [80, 200, 320], 5),
        ("r_write_table", "yield", {}, 60, [50, 80], 2),
    ],
)
def test_right_results(inputs, files, target, options, rows, expected, within):
    new, table = map(read_table, sorted((inputs / "reported").glob(f"{files}_*")))
    data = training_set(table, table, [target], notify=pytest.fail, **options)

    def matrix(dense, codes):
        numbers = [column.decode(dense[:, place]) for column, place in data.schema.dense_slices()]
        return np.column_stack([np.ones(len(dense)), *numbers, codes])

    weights = np.linalg.lstsq(matrix(*data.inputs), data.y.ravel())[0]
    found = matrix(*encode(data.schema, new, data.missing, "refuse", pytest.fail)[0]) @ weights
    assert len(data.y) == rows
    assert found.tolist() == pytest.approx(expected, abs=within)
