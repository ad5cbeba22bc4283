"""What a trained regressor and a trained classifier have in common."""

import abc
import dataclasses
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from symbnn_apps._files.archive import save_archive
from symbnn_apps._files.files import PathLike
from symbnn_apps._tables.model.familiarity import column_voids, mark_columns
from symbnn_apps._tables.model.importance import column_effects
from symbnn_apps._tables.model.interface import TablePosterior, in_group
from symbnn_apps._tables.schema.encoding import Notify
from symbnn_apps._tables.schema.schema import Inputs, Schema
from symbnn_apps._tables.schema.training_set import EncodedRows

Metadata = dict[str, Any]
Arrays = dict[str, np.ndarray]


@dataclasses.dataclass
class TableModel(abc.ABC):
    """All that a saved model holds, besides what its subclass adds.

    Attributes:
        schema: The columns and their scales.
        posterior: The networks.
        missing: The rule for missing cells that it was trained with.
        records: What `record` and `calibrate` found.
    """

    KIND: ClassVar[str]

    schema: Schema
    posterior: TablePosterior
    missing: str
    records: Arrays = dataclasses.field(default_factory=dict)

    @abc.abstractmethod
    def predict(self, inputs: Inputs) -> Any:
        """Returns a tuple of arrays, of which `mean`, `aleatoric` and `epistemic` are three."""

    @abc.abstractmethod
    def _predicted_columns(self, inputs: Inputs, *, level: float) -> Arrays:
        """Names the predictions."""

    @abc.abstractmethod
    def _nonconformity(self, data: EncodedRows) -> np.ndarray:
        """Returns how far each row's target lies from its prediction."""

    @property
    def format_version(self) -> int:
        """A model is saved in the format that its posterior came in."""
        return self.posterior.FORMAT

    def output_columns(
        self, inputs: Inputs, usable: np.ndarray, notify: Notify, **options: Any
    ) -> Arrays:
        """Returns the predictions and `unfamiliar`, which are empty in rows that are not usable."""
        predicted = self._predicted_columns(inputs, **options)
        for column in predicted.values():
            column[~usable] = None if column.dtype == object else np.nan
        return predicted | {"unfamiliar": np.where(usable, self.unfamiliar(inputs, notify), "")}

    def unfamiliar(self, inputs: Inputs, notify: Notify) -> np.ndarray:
        """Returns for each row why it is unlike the training rows, or empty text."""
        reasons = np.full(len(inputs.dense), "", object)
        if len(self.schema.columns) > 1:
            reasons = self.posterior.unseen_combinations(inputs, self.records)
        return mark_columns(reasons, self.schema, self.records["familiar_voids"], inputs)

    def importances(self) -> dict[str, float]:
        """Returns each used column's share of the influence on the predictions."""
        names = [column.name for column in self.schema.columns]
        return dict(zip(names, self.records["importances"].tolist(), strict=True))

    def record(self, data: EncodedRows, predict: Callable[[Inputs], np.ndarray]) -> None:
        """Ends training: records the columns' ranges, and how much each matters to `predict`."""
        self.records["familiar_voids"] = column_voids(self.schema, data.inputs)
        self.records |= self.posterior.survey(data.inputs)
        effects = column_effects(self.schema, data.inputs, predict).sum(axis=1)
        self.records["importances"] = effects / (effects.sum() or 1)

    def calibrate(self, held_out: EncodedRows) -> None:
        """Makes the model conformal, with rows that it never saw."""
        self.records["conformal_scores"] = np.sort(self._nonconformity(held_out), axis=0)

    @property
    def is_conformal(self) -> bool:
        return "conformal_scores" in self.records

    def is_sound(self) -> bool:
        """Tells whether every weight is finite and the arrays fit the schema."""
        with np.errstate(all="ignore"):
            found = self.predict(self.schema.zeros(1))
        arrays = [found.mean, found.aleatoric, found.epistemic, *self.posterior.arrays.values()]
        return all(np.isfinite(array).all() for array in arrays)

    def save(self, path: PathLike) -> None:
        """Writes the model atomically."""
        metadata, arrays = self._contents()
        metadata = {"schema": self.schema.to_json(), "missing": self.missing} | metadata
        save_archive(path, self.KIND, self.format_version, metadata, arrays)

    def _contents(self) -> tuple[Metadata, Arrays]:
        return {}, self.posterior.arrays | in_group("extra", self.records)

    @classmethod
    @abc.abstractmethod
    def saved_fields(cls, schema: Schema, metadata: Metadata, arrays: Arrays) -> dict[str, Any]:
        """Reads the fields that the subclass adds from what `_contents` gave."""
