"""What a model keeps of its training table: its columns, and their places among the inputs."""

import dataclasses
import itertools
from typing import Any, NamedTuple

import numpy as np

from symbnn_apps._tables.schema.classes import Classes
from symbnn_apps._tables.schema.columns import CategoryColumn, Column, DateColumn, NumberColumn
from symbnn_apps._tables.schema.targets import Target


class Inputs(NamedTuple):
    """Rows ready for the network. Categories stay as codes until a batch is needed.

    Attributes:
        dense: Floats of shape (rows, inputs from numbers and dates). NaN is a missing cell
            in a column that had none in training.
        codes: Shape (rows, categorical columns): the index of each column's 1 among all the
            categorical inputs, or `UNKNOWN`.
    """

    dense: np.ndarray
    codes: np.ndarray

    def take(self, rows: np.ndarray | slice) -> "Inputs":
        """Returns some of the rows."""
        return Inputs(self.dense[rows], self.codes[rows])

    def filled(self) -> "Inputs":
        """Returns the rows with the median in place of each NaN."""
        return self._replace(dense=np.nan_to_num(self.dense))


@dataclasses.dataclass
class Schema:
    """What a model keeps of its training table.

    Attributes:
        columns: The columns that feed the network.
        targets: The columns that it predicts.
        left_out: For every other column, why.
        names: All the table's columns, in order.
        has_header: Whether those names came from a header.
        categorical: The columns that the user asked to read as categories.
        labels: If the table was a data frame, its column labels as they were given.
        classes: What a classifier predicts. It has no `targets`.
    """

    columns: list[Column]
    targets: list[Target]
    left_out: dict[str, str]
    names: list[str]
    has_header: bool
    categorical: list[str] = dataclasses.field(default_factory=list)
    labels: list[str] = dataclasses.field(default_factory=list)
    classes: Classes | None = None

    @property
    def categories(self) -> list[CategoryColumn]:
        return [column for column in self.columns if isinstance(column, CategoryColumn)]

    @property
    def width(self) -> int:
        """The number of the network's inputs."""
        return sum(column.width for column in self.columns)

    @property
    def dense_width(self) -> int:
        """The number of those that come from numbers and dates, which stand first."""
        return self.width - sum(column.width for column in self.categories)

    @property
    def locations(self) -> int:
        """The number of means or logits that the networks give."""
        return len(self.classes.texts if self.classes else self.targets)

    def dense_slices(self) -> list[tuple[NumberColumn | DateColumn, slice]]:
        """Returns each column of numbers or dates, with its place among the dense inputs."""
        columns = [c for c in self.columns if not isinstance(c, CategoryColumn)]
        ends = itertools.accumulate(column.width for column in columns)
        return [(c, slice(end - c.width, end)) for c, end in zip(columns, ends, strict=True)]

    def category_starts(self) -> dict[str, int]:
        """Returns the first code of each categorical column, by its name."""
        starts = itertools.accumulate((column.width for column in self.categories), initial=0)
        return {column.name: next(starts) for column in self.categories}

    def category_shares(self) -> list[np.ndarray]:
        """Returns for each categorical column how often each of its inputs was 1 in training."""
        return [column.shares() for column in self.categories]

    def zeros(self, rows: int) -> Inputs:
        """Returns inputs of the right shapes and types."""
        dense = np.zeros((rows, self.dense_width), np.float32)
        return Inputs(dense, np.zeros((rows, len(self.categories)), np.int32))

    def places(self, inputs: Inputs) -> list[np.ndarray]:
        """Returns each column's part of the inputs, as a view with a row for each of theirs."""
        places = {column.name: inputs.dense[:, own] for column, own in self.dense_slices()}
        places |= {c.name: inputs.codes[:, i : i + 1] for i, c in enumerate(self.categories)}
        return [places[column.name] for column in self.columns]

    def dropped(self) -> list[str]:
        """Returns the columns that the user left out."""
        return [name for name, why in self.left_out.items() if why == "dropped"]

    def input_names(self) -> list[str]:
        """Returns the training table's columns, used or not, besides its targets."""
        inputs = {column.name for column in self.columns} | set(self.left_out)
        return [name for name in self.names if name in inputs]

    def target_names(self) -> list[str]:
        """Returns the columns that the model predicts."""
        return [self.classes.name] if self.classes else [target.name for target in self.targets]

    def to_json(self) -> dict[str, Any]:
        """Returns what `from_json` reads."""
        columns = [{"kind": c.kind, **dataclasses.asdict(c)} for c in self.columns]
        return dataclasses.asdict(self) | {"columns": columns}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Schema":
        """Rebuilds a schema."""
        kinds: dict[str, Any] = {k.kind: k for k in (NumberColumn, DateColumn, CategoryColumn)}
        columns = [kinds[fields.pop("kind")](**fields) for fields in map(dict, saved["columns"])]
        targets = [Target(**fields) for fields in saved["targets"]]
        fields: dict[str, Any] = {**saved, "columns": columns, "targets": targets}
        if fields.get("classes"):
            fields["classes"] = Classes(**fields["classes"])
        return cls(**fields)
