"""A trained classifier: its preprocessing and posterior, its predictions, and its file."""

import dataclasses

import numpy as np
from scipy import special

from symbnn_apps._files.archive import load_archive, save_archive
from symbnn_apps._files.errors import InputError
from symbnn_apps._files.files import PathLike
from symbnn_apps._tables.model.diagnostics import CONFORMAL_SCORES
from symbnn_apps._tables.model.draws import draw_outputs, mean_locations
from symbnn_apps._tables.model.posterior import TrainedEnsemble, group_of
from symbnn_apps._tables.schema.classes import Classes
from symbnn_apps._tables.schema.schema import Inputs, Schema
from symbnn_apps.classification._forest import Forest
from symbnn_core import conformal
from symbnn_core.uncertainty import Split, split_class_variance

_FORMAT_VERSION = 2  # Format 1 has no forest.


@dataclasses.dataclass
class Model:
    """All that a saved classifier holds.

    Attributes:
        schema: The columns, their scales and the classes.
        posterior: The networks, whose outputs are logits.
        missing: The rule for missing cells that it was trained with.
        extra_arrays: What `_tables.model.diagnostics` records.
        forest: One more member of the mixture, which a small table may have.
    """

    schema: Schema
    posterior: TrainedEnsemble
    missing: str
    extra_arrays: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)
    forest: Forest | None = None

    @property
    def classes(self) -> Classes:
        if self.schema.classes is None:
            raise ValueError("the schema has no classes")
        return self.schema.classes

    @property
    def is_conformal(self) -> bool:
        return CONFORMAL_SCORES in self.extra_arrays

    def predict(self, inputs: Inputs, *, samples: int = 100, seed: int = 0) -> Split:
        """Returns probabilities (rows, classes), and two variances (rows,) summed over classes."""
        rows, shares = len(inputs.dense), [column.shares() for column in self.schema.categories]
        found = Split(np.empty((rows, len(self.classes.texts))), np.empty(rows), np.empty(rows))
        block = slice(0, 0)
        for draws in draw_outputs(self.posterior, inputs, shares, samples, seed):
            split = _split(draws.sampled(seed))
            block = slice(block.stop, block.stop + len(split.mean))
            if self.forest is not None:  # Away from the data, its logits are doubted as much.
                logits = np.log(self.forest.probabilities(inputs.take(block)))
                of_forest = _split(draws._replace(outputs=logits).sampled(seed))
                split = _mixed(split, of_forest, float(self.forest.share))
            found.mean[block] = np.maximum(split.mean, 0)
            found.aleatoric[block] = split.aleatoric.sum(axis=-1)
            found.epistemic[block] = split.epistemic.sum(axis=-1)
        return found

    def quick_probabilities(self, inputs: Inputs) -> np.ndarray:
        """Returns probabilities at the mean weights, for rows with no unknown category."""
        found = special.softmax(mean_locations(self.posterior, inputs), axis=-1)
        if self.forest is None:
            return found
        return found + self.forest.share * (self.forest.probabilities(inputs) - found)

    def sets(self, probabilities: np.ndarray, level: float) -> np.ndarray:
        """Tells which classes are in each row's conformal set."""
        threshold = conformal.threshold(self.extra_arrays[CONFORMAL_SCORES], level, InputError)
        return conformal.class_sets(probabilities, threshold)

    def predicted_columns(
        self, inputs: Inputs, labels: list, level: float, **draws: int
    ) -> dict[str, np.ndarray]:
        """Names the predictions. The column of classes holds their `labels`."""
        name, texts = self.classes.name, np.array(self.classes.texts, object)
        probabilities, aleatoric, epistemic = self.predict(inputs, **draws)
        columns = {f"{name}_class": np.array(labels, object)[probabilities.argmax(axis=1)]}
        columns |= {f"{name}_p_{text}": p for text, p in zip(texts, probabilities.T, strict=True)}
        columns |= {f"{name}_aleatoric": aleatoric, f"{name}_epistemic": epistemic}
        if self.is_conformal:
            sets = self.sets(probabilities, level)
            columns[f"{name}_set"] = np.array(["|".join(texts[row]) for row in sets], object)
        return columns

    def is_sound(self) -> bool:
        """Tells whether every weight is finite and the arrays fit the schema."""
        if self.forest is not None and not self.forest.is_sound():
            return False
        dense = np.zeros((1, self.schema.dense_width), np.float32)
        codes = np.zeros((1, len(self.schema.categories)), np.int32)
        with np.errstate(all="ignore"):
            probabilities = self.predict(Inputs(dense, codes)).mean
        shape = (self.schema.width + self.posterior.contrasts.shape[1] + 1, probabilities.size)
        fits = all(member["linear_mean"].shape == shape for member in self.posterior.members)
        return fits and self.posterior.is_finite() and bool(np.isfinite(probabilities).all())

    def save(self, path: PathLike) -> None:
        """Writes the model atomically."""
        metadata = {"schema": self.schema.to_json(), "missing": self.missing}
        groups = {
            "extra": self.extra_arrays,
            "forest": self.forest._asdict() if self.forest else {},
        }
        arrays = self.posterior.to_arrays()
        arrays |= {f"{name}/{key}": a for name, group in groups.items() for key, a in group.items()}
        save_archive(path, "classifier", _FORMAT_VERSION, metadata, arrays)

    @classmethod
    def load(cls, path: PathLike) -> "Model":
        """Reads a model. The file holds only JSON and arrays, so no code from it runs."""
        _, metadata, arrays = load_archive(path, "classifier", _FORMAT_VERSION)
        try:
            schema, posterior = (
                Schema.from_json(metadata["schema"]),
                TrainedEnsemble.from_arrays(arrays),
            )
            model = cls(schema, posterior, metadata["missing"], group_of(arrays, "extra"))
            if forest := group_of(arrays, "forest"):
                model.forest = Forest(**forest)
            if model.is_sound():
                return model
        except (LookupError, TypeError, ValueError):
            pass
        raise InputError(f"{path} is a damaged classifier; train it again")


def _split(logits: np.ndarray) -> Split:
    # NumPy sums over a few classes far faster if they are not neighbours in memory.
    by_class = np.ascontiguousarray(np.moveaxis(logits, -1, 0), float)
    return split_class_variance(np.moveaxis(special.softmax(by_class, axis=0), 0, -1))


def _mixed(one: Split, other: Split, share: float) -> Split:
    """Gives `other` a share of a mixture. Where the two disagree, that is epistemic."""
    mean, aleatoric, epistemic = ((1 - share) * np.stack(one)) + share * np.stack(other)
    return Split(mean, aleatoric, epistemic + share * (1 - share) * (one.mean - other.mean) ** 2)
