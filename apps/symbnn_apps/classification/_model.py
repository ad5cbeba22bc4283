"""A trained classifier, and what it reports for new rows."""

import dataclasses
from typing import Any

import numpy as np
from scipy import special

from symbnn_apps._files.errors import InputError, note
from symbnn_apps._files.files import PathLike
from symbnn_apps._tables.model.interface import Draws, group_of, in_group
from symbnn_apps._tables.model.loading import load_model
from symbnn_apps._tables.model.table_model import Arrays, Metadata, TableModel
from symbnn_apps._tables.schema.classes import Classes
from symbnn_apps._tables.schema.encoding import Notify
from symbnn_apps._tables.schema.schema import Inputs, Schema
from symbnn_apps._tables.schema.training_set import EncodedRows
from symbnn_apps.classification._forest import Forest
from symbnn_core import conformal
from symbnn_core.uncertainty import Split


@dataclasses.dataclass
class ClassificationModel(TableModel):
    """Networks whose outputs are logits.

    Attributes:
        forest: One more member of the mixture, of trees.
    """

    KIND = "classifier"

    forest: Forest | None = None

    @property
    def classes(self) -> Classes:
        if self.schema.classes is None:
            raise ValueError("the schema has no classes")
        return self.schema.classes

    def predict(self, inputs: Inputs, *, samples: int = 100, seed: int = 0) -> Split:
        """Returns probabilities (rows, classes), and two variances (rows,) summed over classes."""
        rows = len(inputs.dense)
        found = Split(np.empty((rows, self.schema.locations)), np.empty(rows), np.empty(rows))
        for draws in self.posterior.draws(inputs, samples, seed):
            split, block = _split(draws, seed), draws.rows
            if self.forest is not None:  # Away from the data, its logits are doubted as much.
                logits = np.log(self.forest.probabilities(inputs.take(block).filled()))
                of_forest = _split(draws._replace(outputs=logits), seed)
                split = _mixed(split, of_forest, float(self.forest.share))
            found.mean[block] = np.maximum(split.mean, 0)
            found.aleatoric[block] = split.aleatoric.sum(axis=-1)
            found.epistemic[block] = split.epistemic.sum(axis=-1)
        return found

    def sets(self, probabilities: np.ndarray, level: float) -> np.ndarray:
        """Tells which classes are in each row's conformal set."""
        threshold = conformal.threshold(self.records["conformal_scores"], level, InputError)
        return conformal.class_sets(probabilities, threshold)

    def _predicted_columns(
        self, inputs: Inputs, *, level: float, as_text: bool = False, **draws: int
    ) -> Arrays:
        labels = self.classes.texts if as_text else self.classes.values
        name, texts = self.classes.name, np.array(self.classes.texts, object)
        probabilities, aleatoric, epistemic = self.predict(inputs, **draws)
        columns = {f"{name}_class": np.array(labels, object)[probabilities.argmax(axis=1)]}
        columns |= {f"{name}_p_{text}": p for text, p in zip(texts, probabilities.T, strict=True)}
        columns |= {f"{name}_aleatoric": aleatoric, f"{name}_epistemic": epistemic}
        if self.is_conformal:
            sets = self.sets(probabilities, level)
            columns[f"{name}_set"] = np.array(["|".join(texts[row]) for row in sets], object)
        return columns

    def _nonconformity(self, data: EncodedRows) -> np.ndarray:
        found = conformal.class_scores(self.predict(data.inputs).mean)
        return found[np.arange(len(found)), data.labels]

    def is_sound(self) -> bool:
        return (self.forest is None or self.forest.is_sound()) and super().is_sound()

    def _contents(self) -> tuple[Metadata, Arrays]:
        trees = self.forest._asdict() if self.forest else {}
        forest = in_group("forest", {name: a for name, a in trees.items() if a is not None})
        return {}, super()._contents()[1] | forest

    @classmethod
    def saved_fields(cls, schema: Schema, metadata: Metadata, arrays: Arrays) -> dict[str, Any]:
        forest = group_of(arrays, "forest")
        return {"forest": Forest(**forest) if forest else None}


def load_classifier(path: PathLike, notify: Notify = note) -> ClassificationModel:
    """Reads a saved classifier. Format 1 is format 2 without a forest, so it needs no migration."""
    return load_model(path, dict.fromkeys([1, 2, 3], ClassificationModel), notify)


def _split(draws: Draws, seed: int) -> Split:
    """Splits the variance of each class's indicator, as Kwon et al. (2018) do."""
    # NumPy sums over a few classes far faster if they are not neighbours in memory.
    p = special.softmax(
        np.ascontiguousarray(np.moveaxis(draws.sampled(seed), -1, 0), float), axis=0
    )
    mean = np.sum(draws.weights * p, axis=1, keepdims=True)
    parts = p * (1 - p), (p - mean) ** 2
    return Split(mean[:, 0].T, *(np.sum(draws.weights * part, axis=1).T for part in parts))


def _mixed(one: Split, other: Split, share: float) -> Split:
    """Gives `other` a share of a mixture. Where the two disagree, that is epistemic."""
    mean, aleatoric, epistemic = ((1 - share) * np.stack(one)) + share * np.stack(other)
    return Split(mean, aleatoric, epistemic + share * (1 - share) * (one.mean - other.mean) ** 2)
