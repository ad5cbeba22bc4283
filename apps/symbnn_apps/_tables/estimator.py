"""What the scikit-learn estimators share: their arguments, and how they read `X` and `y`."""

import dataclasses
import functools
import numbers
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted

from symbnn_apps._files.files import PathLike
from symbnn_apps._tables import limits
from symbnn_apps._tables.model.table_model import TableModel
from symbnn_apps._tables.reading.frames import array_table, to_pandas
from symbnn_apps._tables.reading.table import Table
from symbnn_apps._tables.schema.encoding import align, encode
from symbnn_apps._tables.schema.schema import Inputs, Schema
from symbnn_apps._tables.schema.training_set import EncodedRows, read_targets, training_set
from symbnn_apps._tables.training.hold_out import HoldOut
from symbnn_core import checks, packages


@dataclasses.dataclass(kw_only=True, repr=False, eq=False)
class TableEstimator(BaseEstimator):
    """An estimator whose `_model` is a `TableModel`. The subclasses explain the arguments."""

    drop: Sequence[str | int] = ()
    categorical: Sequence[str | int] = ()
    missing: str = "refuse"
    unknown: str = "average"
    steps: int | None = None
    num_samples: int = 100
    random_state: Any = 0
    verbose: bool = False
    logdir: PathLike | None = None
    conformal: bool = False

    def save(self, path: PathLike) -> None:
        """Writes the model atomically, in the format of the `train` command."""
        check_is_fitted(self)
        self._model.save(path)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing != "refuse"
        tags.input_tags.string = True
        return tags

    def _training_set(self, X: Any, y: Any, **options: Any) -> EncodedRows:
        packages.require("fit", *packages.TENSORFLOW)
        self._check_parameters()
        X = to_pandas(X)
        frame, targets = as_frame(X), self._targets(y)
        check_consistent_length(frame, targets)
        data = training_set(
            array_table("X", frame),
            targets,
            targets.names,
            drop=_as_names("drop", self.drop),
            categorical=_as_names("categorical", self.categorical),
            missing=self.missing,
            notify=warnings.warn,
            **options,
        )
        data.schema.labels = _labels(X)
        return data

    def _targets(self, y: Any) -> Table:
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None")
        if isinstance(y, str):
            checks.refuse("y", "the target's values, and not its name", y)
        y = as_vector_or_frame(y)
        frame = pd.DataFrame(y)
        if not all(isinstance(name, str) for name in frame.columns):
            frame.columns = ["y"] if y.ndim == 1 else [f"y{i}" for i in range(frame.shape[1])]
        return array_table("y", frame)

    def _fit(self, data: EncodedRows, fit_model: Callable[..., TableModel]) -> None:
        from symbnn_apps._training.monitored_fit import Monitor

        seed = self.random_state
        if not isinstance(seed, numbers.Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        fit = functools.partial(fit_model, seed=int(seed), steps=self.steps)
        monitor = Monitor("training" if self.verbose else None, self.logdir)
        if self.conformal:
            self._adopt(HoldOut(data, int(seed), conformal=True).train(fit, monitor)[0])
        else:
            self._adopt(fit(data, monitor=monitor))

    @classmethod
    def _loaded(cls, model: TableModel, **parameters: Any) -> Any:
        """Returns a fitted estimator with the arguments that would train `model` again."""
        schema = model.schema
        given = schema.labels if schema.has_header else range(len(schema.names))
        names = dict(zip(schema.names, given or schema.names, strict=True))
        for name, columns in (("drop", schema.dropped()), ("categorical", schema.categorical)):
            parameters[name] = [names[column] for column in columns] or ()
        estimator = cls(missing=model.missing, conformal=model.is_conformal, **parameters)
        estimator._adopt(model)
        return estimator

    def _adopt(self, model: Any) -> None:
        self._model = model
        names = model.schema.labels or model.schema.input_names()
        self.n_features_in_ = len(names)
        self.__dict__.pop("feature_names_in_", None)
        if model.schema.has_header:
            self.feature_names_in_ = np.array(names, dtype=object)
        if shares := model.importances():
            columns = model.schema.input_names()
            self.feature_importances_ = np.array([shares.get(name, 0.0) for name in columns])

    def _table(self, X: Any) -> Table:
        """Returns `X` with the names that its columns had in training."""
        check_is_fitted(self)
        self._check_parameters()
        X = to_pandas(X)
        schema, frame, labels = self._model.schema, as_frame(X), _labels(X)
        table = array_table("X", frame)
        if schema.has_header:
            if not table.has_header and all(column.name in labels for column in schema.columns):
                table = dataclasses.replace(table, has_header=True, names=labels)
        else:
            if schema.labels and sorted(set(labels)) == sorted(schema.labels):
                frame = frame.iloc[:, [labels.index(label) for label in schema.labels]]
            elif labels != table.names and sorted(labels) == sorted(table.names):
                warnings.warn(
                    "X's columns are taken in their order and not by their labels, "
                    "as the model knows no labels",
                    stacklevel=2,
                )
            table = array_table("X", frame.set_axis(range(frame.shape[1]), axis=1))
        try:
            return align(schema, table, warnings.warn)
        except ValueError:
            raise ValueError(
                f"X has {len(table.names)} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            ) from None

    def _inputs(self, X: Any, *, warn: bool = False) -> tuple[Inputs, np.ndarray]:
        """Returns every row's inputs, and which are usable. It may `warn` of unfamiliar rows."""
        table = self._table(X)
        inputs, usable = encode(
            self._model.schema, table, self.missing, self.unknown, warnings.warn
        )
        reasons = self._model.unfamiliar(inputs, lambda _: None) if warn else ""
        if len(odd := np.flatnonzero(usable & (reasons != ""))):
            warnings.warn(
                f"X: unfamiliar rows, which are unlike the training rows: {len(odd):,} of "
                f"{len(usable):,}, the first at row {odd[0]} ({reasons[odd[0]]}); "
                "`predict_frame` gives each one's reason",
                stacklevel=3,
            )
        return inputs, usable

    def _frame(self, X: Any, level: float) -> pd.DataFrame:
        """Returns the result of `predict_frame`."""
        X, level = to_pandas(X), checks.fraction("level", level)
        inputs, usable = self._inputs(X)
        columns = self._model.output_columns(
            inputs, usable, warnings.warn, level=level, samples=self.num_samples
        )
        return pd.DataFrame(columns, index=as_frame(X).index).infer_objects()

    def _true_values(self, y: Any) -> np.ndarray:
        """Returns the targets in training's order, with NaN for those that `missing` allows."""
        schema: Schema = self._model.schema
        table, names = self._targets(y), schema.target_names()
        if len(table.names) != len(names):
            raise ValueError(f"y has {len(table.names)} columns, and the model has {len(names)}")
        if all(
            table.match(name) in (None, own) for name, own in zip(names, table.names, strict=True)
        ):
            table = dataclasses.replace(table, names=names)
        return read_targets(schema, table, self.missing)

    def _check_parameters(self) -> None:
        checks.boolean("conformal", self.conformal)
        checks.one_of("missing", self.missing, limits.MISSING_RULES)
        checks.one_of("unknown", self.unknown, limits.UNKNOWN_RULES)
        checks.between("steps", 1 if self.steps is None else self.steps, 1, limits.MAX_STEPS)
        checks.between("num_samples", self.num_samples, 2, limits.MAX_SAMPLES)


def on_complete_rows(
    metric: Callable[..., float], true: np.ndarray, predicted: np.ndarray, weights: Any
) -> float:
    """Applies one of scikit-learn's metrics to the rows in which neither array has a NaN."""
    check_consistent_length(predicted, true, weights)
    rows = ~np.isnan(np.column_stack([true, predicted])).any(axis=1)
    weights = None if weights is None else np.asarray(weights)[rows]
    return metric(true[rows], predicted[rows], sample_weight=weights)


def as_frame(X: Any) -> pd.DataFrame:
    """Returns any data frame or two-dimensional array as a pandas frame."""
    X = to_pandas(X)
    if isinstance(X, pd.DataFrame):
        return X
    return pd.DataFrame(check_array(X, dtype=None, ensure_all_finite=False))


def as_vector_or_frame(y: Any) -> Any:
    """Returns `y` as a pandas object or an array."""
    y = to_pandas(y)
    return y if isinstance(y, pd.DataFrame | pd.Series) else np.asarray(y)


def _labels(X: Any) -> list[str]:
    return [str(label) for label in X.columns] if isinstance(X, pd.DataFrame) else []


def _as_names(argument: str, columns: Any) -> list[str]:
    columns = [columns] if isinstance(columns, str | numbers.Integral) else columns
    if not isinstance(columns, Iterable):
        checks.refuse(argument, "a list of columns", columns)
    return [*map(str, columns)]
