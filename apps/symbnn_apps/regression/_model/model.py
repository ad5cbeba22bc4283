"""A trained regressor, and what it reports for new rows."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from symbnn_apps._tables.model.table_model import Arrays, Metadata, TableModel
from symbnn_apps._tables.schema.schema import Inputs, Schema
from symbnn_apps._tables.schema.training_set import EncodedRows
from symbnn_apps.regression._model import conformal
from symbnn_apps.regression._model.distribution import (
    Summary,
    TargetDistribution,
    expected_values,
    noisy_values,
)
from symbnn_apps.regression._model.likelihoods import TargetLikelihood
from symbnn_apps.regression._model.noise import Noise, noise_mixture
from symbnn_apps.regression._model.scores import scores

_EXTREME_ROWS = 20
_COLUMNS = ("mean", "std", "aleatoric", "epistemic", "lower", "upper")


@dataclasses.dataclass(kw_only=True)
class RegressionModel(TableModel):
    """The networks, and each target's likelihood.

    Attributes:
        likelihoods: Each target's.
        asked_for: The user's choice of likelihood, which may be "auto".
    """

    KIND = "regressor"

    likelihoods: tuple[TargetLikelihood, ...]
    asked_for: str = "auto"

    def of_each_target(
        self,
        inputs: Inputs,
        find: Callable[[TargetDistribution, tuple[slice, int]], Any],
        *,
        samples: int = 100,
        seed: int = 0,
    ) -> np.ndarray:
        """Gathers what `find(distribution, cells)` gives for each block of rows and each target.

        It gives the shape (values, rows of the block), and the result is (rows, targets, values).
        """
        blocks = []
        for rows, outputs, widening, shares in self.posterior.draws(inputs, samples, seed):
            noise, found = self._noise(outputs.astype(float), self._least_noise), []
            for index, likelihood in enumerate(self.likelihoods):
                own = Noise(*(part[..., index] for part in noise)), widening[..., index], shares
                is_widened = self.format_version < 3 or bool(likelihood.most)
                found.append(find(TargetDistribution(*own, likelihood, is_widened), (rows, index)))
            blocks.append(found)
        return np.concatenate(blocks, axis=-1).transpose(2, 0, 1)

    def functions(
        self, inputs: Inputs, count: int, seed: int, *, noise: bool
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """Yields blocks of rows, with the values (rows, targets, count) of `count` functions.

        Without `noise`, a function gives the target's expected value.
        """
        rng = np.random.default_rng([seed, 1])
        for rows, outputs in self.posterior.functions(inputs, count, seed):
            parts, found = self._noise(outputs.astype(float), self._least_noise), []
            for index, likelihood in enumerate(self.likelihoods):
                own = Noise(*(part[..., index] for part in parts))
                found.append(
                    noisy_values(own, likelihood, rng)
                    if noise
                    else expected_values(own, likelihood)
                )
            yield rows, np.transpose(found, (2, 0, 1))

    def record_extremes(self, data: EncodedRows) -> None:
        """Records what suggestions must beat: the means of the rows with the extreme targets."""
        order = np.argsort(data.y, axis=0)
        rows = np.unique([order[:_EXTREME_ROWS], order[-_EXTREME_ROWS:]])
        means = self.predict(data.inputs.take(rows), samples=2).mean
        self.records["extremes"] = np.stack([means.min(axis=0), means.max(axis=0)])

    @property
    def _least_noise(self) -> np.ndarray:
        return np.array([likelihood.least_noise for likelihood in self.likelihoods])

    def _noise(self, outputs: np.ndarray, least_noise: np.ndarray) -> Noise:
        return noise_mixture(outputs, least_noise)

    def predict(
        self,
        inputs: Inputs,
        y: np.ndarray | None = None,
        *,
        level: float | None = None,
        **draws: int,
    ) -> Summary:
        """Summarises the model's own distribution. See `TargetDistribution.summary`."""

        def summary(target: TargetDistribution, cells: tuple[slice, int]) -> Summary:
            return target.summary(None if y is None else y[cells], level)

        return Summary(*self.of_each_target(inputs, summary, **draws).transpose(2, 0, 1))

    def reported(self, inputs: Inputs, y: np.ndarray | None, level: float, **draws: int) -> Summary:
        """`predict`, but with conformal intervals if the model was trained to give them."""
        if not self.is_conformal:
            return self.predict(inputs, y, level=level, **draws)
        summary = self.predict(inputs, y, level=conformal.BASE_LEVEL, **draws)
        held_out = self.records["conformal_scores"]
        return conformal.stretched(self.schema.targets, self.likelihoods, summary, held_out, level)

    def quantiles(self, inputs: Inputs, probabilities: Sequence[float], **draws: int) -> np.ndarray:
        """Returns an array of shape (rows, targets, probabilities)."""
        return self.of_each_target(
            inputs, lambda target, _: [*map(target.quantile, probabilities)], **draws
        )

    def evaluate(
        self, data: EncodedRows, *, intervals: bool = False, **draws: int
    ) -> tuple[dict[str, Any], Summary]:
        """Returns `scores` and the predictions, which may lack `intervals` unless asked for."""
        if not self.is_conformal:
            summary = self.predict(data.inputs, data.y, level=0.95 if intervals else None, **draws)
            return scores(self.schema, summary, data.y), summary
        summary = self.reported(data.inputs, data.y, 0.95, **draws)
        rank = np.where((summary.lower <= data.y) & (data.y <= summary.upper), 0.5, 1.0)
        return scores(self.schema, summary._replace(rank=rank), data.y), summary

    def _predicted_columns(
        self, inputs: Inputs, *, level: float, probabilities: Sequence[float] = (), **draws: int
    ) -> Arrays:
        summary, names = self.reported(inputs, None, level, **draws), self.schema.target_names()
        columns = {
            f"{name}_{field}": getattr(summary, field)[:, index]
            for index, name in enumerate(names)
            for field in _COLUMNS
        }
        if probabilities:
            found = self.quantiles(inputs, probabilities, **draws)
            for index, name in enumerate(names):
                columns |= {f"{name}_q{p}": found[:, index, i] for i, p in enumerate(probabilities)}
        return columns

    def _nonconformity(self, data: EncodedRows) -> np.ndarray:
        summary = self.predict(data.inputs, level=conformal.BASE_LEVEL)
        return conformal.needed_stretch(self.schema.targets, summary, data.y)

    def _contents(self) -> tuple[Metadata, Arrays]:
        likelihoods = [dataclasses.asdict(own) for own in self.likelihoods]
        metadata = {"likelihoods": likelihoods, "extra": {"likelihood": self.asked_for}}
        return metadata, super()._contents()[1]

    @classmethod
    def saved_fields(cls, schema: Schema, metadata: Metadata, arrays: Arrays) -> dict[str, Any]:
        return {
            "likelihoods": tuple(TargetLikelihood(**own) for own in metadata["likelihoods"]),
            "asked_for": metadata["extra"]["likelihood"],
        }
