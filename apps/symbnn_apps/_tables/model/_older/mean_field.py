"""The posterior of formats 1 and 2: a mixture of mean-field networks."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from symbnn_apps._tables.model._older.distance import Distance, spread_of_draws
from symbnn_apps._tables.model._older.draws import DrawnMember
from symbnn_apps._tables.model._older.neighbours import unseen_combinations
from symbnn_apps._tables.model.features import with_contrasts
from symbnn_apps._tables.model.interface import Draws, TablePosterior, block_rows, group_of
from symbnn_apps._tables.schema.schema import Inputs, Schema


class MeanFieldEnsemble(TablePosterior):
    """Each network has `LAYER_mean` and `LAYER_stddev`. A regressor in format 1 is one network."""

    FORMAT = 2

    def __init__(self, schema: Schema, arrays: Mapping[str, np.ndarray]) -> None:
        super().__init__(schema, arrays)
        self._shares = arrays.get("shares", np.ones(1))
        self._contrasts = arrays.get("contrasts", np.zeros((0, 0), np.float32))
        self._members = [group_of(arrays, f"member{i}") or arrays for i in range(len(self._shares))]
        distance = group_of(arrays, "distance")
        self._distance = Distance(**distance) if distance else None
        shape = (schema.width + self._contrasts.shape[1] + 1, schema.locations)
        if any(member["linear_mean"].shape != shape for member in self._members):
            raise ValueError("the networks do not fit the columns")

    def draws(self, inputs: Inputs, count: int, seed: int) -> Iterator[Draws]:
        rng = np.random.default_rng(seed)
        pairs = (np.arange(count) // 2 + 0.5) / math.ceil(count / 2)
        counts = np.bincount(np.searchsorted(np.cumsum(self._shares), pairs))
        members = [
            DrawnMember(member, self.schema.category_shares(), own, rng)
            for member, own in zip(self._members, counts.tolist(), strict=False)
            if own
        ]
        numbers = max(count * members[0].output.shape[1], len(members[0].kernel))
        for rows in block_rows(inputs, numbers):
            dense, codes = inputs.take(rows).filled()
            widening = np.zeros((len(dense), self.schema.locations))
            widening = widening if self._distance is None else self._distance.stddevs(dense)
            dense = with_contrasts(dense, self._contrasts)
            outputs = np.concatenate([member(dense, codes) for member in members], axis=1)
            widening = spread_of_draws(count)[:, None, None] * widening
            yield Draws(rows, outputs.transpose(1, 2, 0), widening, np.full((count, 1), 1 / count))

    def functions(
        self, inputs: Inputs, count: int, seed: int
    ) -> Iterator[tuple[slice, np.ndarray]]:
        made = max(count, 100)  # A few draws would all come from the same members.
        chosen = np.random.default_rng(seed).permutation(made)[:count]
        for draws in self.draws(inputs, made, seed):
            draws.outputs[..., : self.schema.locations] = draws.sampled(seed)
            yield draws.rows, draws.outputs[chosen]

    def unseen_combinations(self, inputs: Inputs, records: Mapping[str, np.ndarray]) -> np.ndarray:
        return unseen_combinations(self.schema, records, inputs.filled())
