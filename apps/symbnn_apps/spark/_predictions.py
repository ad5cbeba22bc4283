"""Predicting a frame's rows with a saved regressor or classifier."""

import dataclasses
import functools
import os
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from symbnn_apps._files.archive import saved_kind
from symbnn_apps._files.errors import InputError
from symbnn_apps._files.files import PathLike
from symbnn_apps._tables import limits
from symbnn_apps._tables.model.table_model import TableModel
from symbnn_apps._tables.reading.table import Table
from symbnn_apps._tables.schema.encoding import Notify, align, encode_values
from symbnn_apps._tables.schema.schema import Schema
from symbnn_apps.spark._cells import CellRules, prepared
from symbnn_apps.spark._mapping import add_columns, column_at, column_names, position
from symbnn_core import checks

if TYPE_CHECKING:
    from symbnn_apps._tables.estimator import TableEstimator


def add_predictions(
    frame: DataFrame,
    model: "TableEstimator | PathLike",
    *,
    level: float = 0.95,
    missing: str | None = None,
    unknown: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    prefix: str = "",
) -> DataFrame:
    """Returns the frame with the columns of `predict_frame`, and `error`.

    A row that cannot be predicted has nulls in those columns, and the reason in `error`.

    Args:
        frame: The rows. Columns are matched by name.
        model: A regressor's or classifier's file on the driver, or a fitted estimator.
        level: The probability that an interval, or a conformal set, holds.
        missing: "fill" fills in a missing cell, and "refuse" or "drop" make it the row's error.
            The default is the model's rule.
        unknown: For a category that training never saw, "average" or "refuse". The default is
            the estimator's rule, and for a file "average".
        decimal: The decimal mark of numbers in text: "point" or "comma".
        dates: The order of dates like 01/02/2024: "day-first", "month-first" or "year-first".
            The default is training's.
        prefix: Put before the names of the new columns.

    Raises:
        InputError: A column, a setting or the model cannot be used, or a new name is taken.
    """
    names = column_names(frame)
    estimator = _estimator(model)
    missing, unknown = missing or estimator.missing, unknown or estimator.unknown
    for name, value, options in (
        ("missing", missing, limits.MISSING_RULES),
        ("unknown", unknown, limits.UNKNOWN_RULES),
        ("decimal", decimal, limits.DECIMAL_MARKS),
        ("dates", dates, limits.DATE_ORDERS),
    ):
        if value is not None:
            checks.one_of(name, value, options, InputError)
    checks.between("num_samples", estimator.num_samples, 2, limits.MAX_SAMPLES, InputError)
    reading = CellRules(missing, unknown, limits.DECIMAL_MARKS.get(decimal or ""), dates)
    level = checks.fraction("level", level)
    job = _Predicting(estimator._model, reading, level, estimator.num_samples)
    schema = job.model.schema
    names = _as_in_training(schema, names)
    places = [position(names, column.name) for column in schema.columns]
    inputs = [
        prepared(column, column_at(place), frame.schema[place].dataType)
        for column, place in zip(schema.columns, places, strict=True)
    ]
    return add_columns(frame, inputs, job, prefix)


def _estimator(model: Any) -> Any:
    # Imported here, so that workers do not wait for scikit-learn.
    from sklearn.utils.validation import check_is_fitted

    from symbnn_apps.classification import BayesianClassifier
    from symbnn_apps.regression import BayesianRegressor

    if isinstance(model, str | os.PathLike):
        is_classifier = saved_kind(model) == "classifier"
        return (BayesianClassifier if is_classifier else BayesianRegressor).load(model)
    if not isinstance(model, BayesianRegressor | BayesianClassifier):
        raise TypeError(
            "model must be a file, a BayesianRegressor or a BayesianClassifier, "
            f"got {type(model).__name__}"
        )
    check_is_fitted(model)
    return model


def _as_in_training(schema: Schema, names: list[str]) -> list[str]:
    """A model that was trained without a header takes columns by their labels, or in order."""
    if schema.has_header:
        return names
    if schema.labels and set(schema.labels) <= set(names):
        own = dict(zip(schema.labels, schema.input_names(), strict=True))
        return [own.get(name, "") for name in names]
    header = Table("the frame", names, np.empty, np.empty(0), has_header=False)
    return align(schema, header, warnings.warn).names


@dataclasses.dataclass
class _Predicting:
    model: TableModel
    reading: CellRules
    level: float
    samples: int

    @functools.cached_property
    def fields(self) -> list[pa.Field]:
        """Predicts one row to see its columns, so a level out of reach fails on the driver."""
        gaps = [np.full(1, np.nan)] * len(self.model.schema.columns)
        columns = self._predict(gaps, warnings.warn)
        types = {name: pa.array(own.tolist()).type for name, own in columns.items()}
        return [pa.field(name, kind) for name, kind in (types | {"error": pa.string()}).items()]

    def __call__(self, inputs: list[pa.Array]) -> list[pa.Array]:
        pairs = zip(self.model.schema.columns, inputs, strict=True)
        values, faults = zip(*(self.reading.values(*pair) for pair in pairs), strict=True)
        errors = functools.reduce(lambda one, other: np.where(one.astype(bool), one, other), faults)
        bad = errors.astype(bool)
        columns = self._predict([np.where(bad, np.nan, own) for own in values], lambda _: None)
        return [
            *(pa.array(columns[field.name], field.type, mask=bad) for field in self.fields[:-1]),
            pa.array(errors, pa.string()),
        ]

    def _predict(self, values: list[np.ndarray], notify: Notify) -> dict[str, np.ndarray]:
        inputs, usable = encode_values(self.model.schema, values), np.ones(len(values[0]), bool)
        options = {"level": self.level, "samples": self.samples}
        return self.model.output_columns(inputs, usable, notify, **options)
