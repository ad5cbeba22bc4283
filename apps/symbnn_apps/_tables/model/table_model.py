"""What a trained regressor and a trained classifier have in common."""

import abc
import dataclasses
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from symbnn_apps._files.archive import save_archive
from symbnn_apps._files.errors import InputError
from symbnn_apps._files.files import PathLike
from symbnn_apps._tables.model.draws import Draws, draw_outputs, mean_locations
from symbnn_apps._tables.model.familiarity import FamiliarRegion
from symbnn_apps._tables.model.importance import column_importances
from symbnn_apps._tables.model.posterior import TrainedEnsemble, group_of, in_group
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
    FORMAT: ClassVar[int]

    schema: Schema
    posterior: TrainedEnsemble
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

    def draws(self, inputs: Inputs, samples: int, seed: int) -> Iterator[Draws]:
        """Yields the networks' outputs for one block of rows after another."""
        return draw_outputs(self.posterior, inputs, self.schema.category_shares(), samples, seed)

    def quick_prediction(self, inputs: Inputs) -> np.ndarray:
        """Returns what importances are measured on, for rows with no unknown category."""
        return mean_locations(self.posterior, inputs)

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
        return FamiliarRegion.from_arrays(self.schema, self.records).reasons(inputs)

    def importances(self) -> dict[str, float]:
        """Returns each used column's share of the influence on the predictions."""
        names = [column.name for column in self.schema.columns]
        return dict(zip(names, self.records["importances"].tolist(), strict=True))

    def record(self, data: EncodedRows) -> None:
        """Ends training: records where the rows lay, and which columns matter.

        Raises:
            InputError: Training diverged.
        """
        if not self.is_sound():
            raise InputError(
                "training diverged, so there is no model; look for extreme values in the table, "
                "or try another --seed"
            )
        self.records |= FamiliarRegion.learn(self.schema, data.inputs).to_arrays()
        shares = column_importances(self.schema, data.inputs, self.quick_prediction)
        self.records["importances"] = shares

    def calibrate(self, held_out: EncodedRows) -> None:
        """Makes the model conformal, with rows that it never saw."""
        self.records["conformal_scores"] = self._nonconformity(held_out)

    @property
    def is_conformal(self) -> bool:
        return "conformal_scores" in self.records

    def is_sound(self) -> bool:
        """Tells whether every weight is finite and the arrays fit the schema."""
        with np.errstate(all="ignore"):
            found = self.predict(self.schema.zeros(1))
        shape = (self.schema.width + self.posterior.contrasts.shape[1] + 1, self.schema.locations)
        fits = all(member["linear_mean"].shape == shape for member in self.posterior.members)
        arrays = [
            found.mean,
            found.aleatoric,
            found.epistemic,
            *self.posterior.to_arrays().values(),
        ]
        return fits and all(np.isfinite(array).all() for array in arrays)

    def save(self, path: PathLike) -> None:
        """Writes the model atomically."""
        metadata, arrays = self._contents()
        metadata = {"schema": self.schema.to_json(), "missing": self.missing} | metadata
        save_archive(path, self.KIND, self.FORMAT, metadata, arrays)

    def _contents(self) -> tuple[Metadata, Arrays]:
        return {}, self.posterior.to_arrays() | in_group("extra", self.records)

    @classmethod
    def saved_fields(cls, schema: Schema, metadata: Metadata, arrays: Arrays) -> dict[str, Any]:
        """Reads what `_contents` gave."""
        posterior = TrainedEnsemble.from_arrays(arrays)
        return {"posterior": posterior, "records": group_of(arrays, "extra")}
