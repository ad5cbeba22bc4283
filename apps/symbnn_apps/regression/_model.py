"""A trained regressor: its preprocessing and posterior, its predictions, and its file."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np

from symbnn_apps._files.archive import load_archive, save_archive
from symbnn_apps._files.errors import InputError
from symbnn_apps._files.files import PathLike
from symbnn_apps._tables.model.draws import draw_outputs
from symbnn_apps._tables.model.posterior import TrainedEnsemble, group_of
from symbnn_apps._tables.schema.schema import Inputs, Schema
from symbnn_apps.regression._likelihoods import Likelihood
from symbnn_apps.regression._noise import Noise, format_1_noise_mixture, noise_mixture
from symbnn_apps.regression._predictive import Predictive, Summary

_FORMAT_VERSION = 2
_LARGEST_SINGLE = 200  # Summaries of outputs up to this size keep their digits in float32.


@dataclasses.dataclass
class Model:
    """All that a saved regressor holds.

    Attributes:
        schema: The columns and their scales.
        posterior: The networks.
        missing: The rule for missing cells that it was trained with.
        likelihoods: Each target's.
        extra_arrays: Further arrays, which are saved as they are.
        extra_metadata: Further JSON, likewise.
        format_version: The format that it was trained in, which sets its noise model.
    """

    schema: Schema
    posterior: TrainedEnsemble
    missing: str
    likelihoods: tuple[Likelihood, ...]
    extra_arrays: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)
    extra_metadata: dict[str, Any] = dataclasses.field(default_factory=dict)
    format_version: int = _FORMAT_VERSION

    def distributions(
        self, inputs: Inputs, *, samples: int = 100, seed: int = 0
    ) -> Iterator[tuple[slice, list[Predictive]]]:
        """Yields one block of encoded rows after another, with each target's distribution."""
        shares = [column.shares() for column in self.schema.categories]
        least_noise = np.array([likelihood.least_noise for likelihood in self.likelihoods])
        mixture = format_1_noise_mixture if self.format_version == 1 else noise_mixture
        is_coarse = all(likelihood.suits_float32() for likelihood in self.likelihoods)
        rows = slice(0, 0)
        for outputs, widening in draw_outputs(self.posterior, inputs, shares, samples, seed):
            rows = slice(rows.stop, rows.stop + outputs.shape[1])
            is_tame = is_coarse and max(np.abs(outputs).max(), widening.max()) < _LARGEST_SINGLE
            dtype = np.float32 if is_tame else np.float64
            noise = mixture(outputs.astype(dtype, copy=False), least_noise.astype(dtype))
            widening = widening.astype(dtype, copy=False)
            targets = [
                Predictive(Noise(*(part[..., i] for part in noise)), widening[..., i], likelihood)
                for i, likelihood in enumerate(self.likelihoods)
            ]
            yield rows, targets

    def predict(
        self,
        inputs: Inputs,
        y: np.ndarray | None = None,
        *,
        level: float | None = None,
        samples: int = 100,
        seed: int = 0,
    ) -> Summary:
        """Predicts encoded rows. See `Predictive.summary` for `y` and `level`."""
        summary = np.empty((len(Summary._fields), len(inputs.dense), len(self.likelihoods)))
        for rows, targets in self.distributions(inputs, samples=samples, seed=seed):
            for index, target in enumerate(targets):
                summary[:, rows, index] = target.summary(
                    None if y is None else y[rows, index], level
                )
        return Summary(*summary)

    def evaluate(self, inputs: Inputs, y: np.ndarray, **draws: int) -> dict[str, Any]:
        """Returns `scores` on encoded rows."""
        return scores(self.schema, self.predict(inputs, y, **draws), y)

    def is_sound(self) -> bool:
        """Tells whether every weight is finite and the arrays fit the schema."""
        dense = np.zeros((1, self.schema.dense_width), np.float32)
        codes = np.zeros((1, len(self.schema.categories)), np.int32)
        with np.errstate(all="ignore"):
            std = self.predict(Inputs(dense, codes)).std
        inputs = self.schema.width + self.posterior.contrasts.shape[1]
        shape = (inputs + 1, len(self.schema.targets))
        fits = all(member["linear_mean"].shape == shape for member in self.posterior.members)
        return fits and self.posterior.is_finite() and bool(np.isfinite(std).all())

    def save(self, path: PathLike) -> None:
        """Writes the model atomically, in the format that it was trained in."""
        metadata: dict[str, Any] = {"schema": self.schema.to_json(), "missing": self.missing}
        if self.format_version == 1:
            arrays = self.posterior.members[0]
        else:
            metadata["likelihoods"] = [dataclasses.asdict(own) for own in self.likelihoods]
            metadata["extra"] = self.extra_metadata
            extra = {f"extra/{name}": array for name, array in self.extra_arrays.items()}
            arrays = self.posterior.to_arrays() | extra
        save_archive(path, "regressor", self.format_version, metadata, arrays)

    @classmethod
    def load(cls, path: PathLike) -> "Model":
        """Reads a model. The file holds only JSON and arrays, so no code from it runs."""
        version, metadata, arrays = load_archive(path, "regressor", _FORMAT_VERSION)
        try:
            schema, missing = Schema.from_json(metadata["schema"]), metadata["missing"]
            if version == 1:
                likelihoods = tuple(map(Likelihood.real, schema.targets))
                model = cls(
                    schema, TrainedEnsemble.of_one(arrays), missing, likelihoods, format_version=1
                )
            else:
                likelihoods = tuple(Likelihood(**fields) for fields in metadata["likelihoods"])
                extras = group_of(arrays, "extra"), metadata["extra"]
                model = cls(
                    schema, TrainedEnsemble.from_arrays(arrays), missing, likelihoods, *extras
                )
            if model.is_sound():
                return model
        except (LookupError, TypeError, ValueError):
            pass
        raise InputError(f"{path} is a damaged regressor; train it again")


def scores(schema: Schema, summary: Summary, y: np.ndarray) -> dict[str, Any]:
    """Returns `rows`, and `rmse`, `log_likelihood` and `coverage_95` in original units.

    Each is the mean over targets, and `targets` has each target's own.
    """
    each = {
        "rmse": np.sqrt(np.mean((summary.mean - y) ** 2, axis=0)),
        "log_likelihood": summary.log_likelihood.mean(axis=0),
        "coverage_95": np.mean(np.abs(summary.rank - 0.5) <= 0.475, axis=0),
    }
    targets = {
        target.name: {name: float(values[index]) for name, values in each.items()}
        for index, target in enumerate(schema.targets)
    }
    return {"rows": len(y), **{n: float(v.mean()) for n, v in each.items()}, "targets": targets}
