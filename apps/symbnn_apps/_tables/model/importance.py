"""How much a model's predictions depend on each column."""

from collections.abc import Callable

import numpy as np

from symbnn_apps._tables.schema.schema import Inputs, Schema

_CELLS = 50_000  # Rows times columns, which bounds the work on a wide table.


def column_importances(
    schema: Schema, inputs: Inputs, predict: Callable[[Inputs], np.ndarray]
) -> np.ndarray:
    """Returns a share for each of `schema.columns`, which sum to 1.

    A column's share is the mean squared change in `predict`, of shape (rows, outputs), when its
    cells are shuffled: Sobol's total index, were the columns independent.
    """
    rng = np.random.default_rng(0)
    count = int(np.clip(_CELLS // len(schema.columns), 50, 1_000))
    # Passing over a small table several times steadies its shares.
    rows = np.resize(rng.permutation(len(inputs.dense)), count)
    sample, donors = inputs.take(rows), inputs.take(rng.permutation(rows))
    places: dict[str, tuple[int, slice | int]] = {c.name: (0, p) for c, p in schema.dense_slices()}
    places |= {column.name: (1, index) for index, column in enumerate(schema.categories)}
    before, changes = predict(sample), []
    for column in schema.columns:
        part, place = places[column.name]
        shuffled = Inputs(sample.dense.copy(), sample.codes.copy())
        shuffled[part][:, place] = donors[part][:, place]
        changes.append(np.mean((predict(shuffled) - before) ** 2, dtype=float))
    return np.array(changes) / (sum(changes) or 1)
