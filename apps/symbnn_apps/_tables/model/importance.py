"""How much a model's predictions depend on each column."""

from collections.abc import Callable

import numpy as np

from symbnn_apps._tables.schema.schema import Inputs, Schema

_CELLS = 50_000  # Rows times columns, which bounds the work on a wide table.


def column_effects(
    schema: Schema, inputs: Inputs, predict: Callable[[Inputs], np.ndarray]
) -> np.ndarray:
    """Returns the variance that each column gives each output of `predict`: (columns, outputs).

    That is half the mean squared change when its cells are shuffled: Sobol's total effect, were the
    columns independent.
    """
    rng = np.random.default_rng(0)
    count = int(np.clip(_CELLS // len(schema.columns), 50, 1_000))
    # Passing over a small table several times steadies its shares.
    rows = np.resize(rng.permutation(len(inputs.dense)), count)
    sample, donors = inputs.take(rows), inputs.take(rng.permutation(rows))
    before, changes = predict(sample), []
    for place, donor in zip(schema.places(sample), schema.places(donors), strict=True):
        own, place[:] = place.copy(), donor
        changes.append(np.mean((predict(sample) - before) ** 2, axis=0, dtype=float) / 2)
        place[:] = own
    return np.array(changes)
