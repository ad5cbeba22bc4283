"""What the scikit-learn estimators share: their arguments, and how they read `X` and `y`."""

import dataclasses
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
from symbnn_apps._tables.model.diagnostics import CONFORMAL_SCORES, importances, output_columns
from symbnn_apps._tables.reading import limits
from symbnn_apps._tables.reading.frames import array_table, to_pandas
from symbnn_apps._tables.reading.table import Table
from symbnn_apps._tables.schema.schema import Inputs, Schema
from symbnn_apps._tables.schema.training_set import TrainingSet, training_set
from symbnn_apps._tables.training.hold_out import HoldOut
from symbnn_core import checks, packages


class TableEstimator(BaseEstimator):
    """An estimator whose `_model` is a `TableModel`. The subclasses explain the arguments."""

    _model: Any

    def __init__(
        self,
        *,
        drop: Sequence[str | int] = (),
        categorical: Sequence[str | int] = (),
        missing: str = "refuse",
        unknown: str = "average",
        steps: int | None = None,
        num_samples: int = 100,
        random_state: Any = 0,
        verbose: bool = False,
        logdir: PathLike | None = None,
        conformal: bool = False,
    ) -> None:
        self.drop = drop
        self.categorical = categorical
        self.missing = missing
        self.unknown = unknown
        self.steps = steps
        self.num_samples = num_samples
        self.random_state = random_state
        self.verbose = verbose
        self.logdir = logdir
        self.conformal = conformal

    def save(self, path: PathLike) -> None:
        """Writes the model atomically, in the format of the `train` command."""
        check_is_fitted(self)
        self._model.save(path)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing != "refuse"
        tags.input_tags.string = True
        return tags

    def _training_set(self, X: Any, y: Any, **options: Any) -> TrainingSet:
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

    def _training_options(self) -> dict[str, Any]:
        """Returns the `seed`, `steps` and `monitor` of a run. This imports TensorFlow."""
        from symbnn_apps._training.monitored_fit import Monitor

        seed = self.random_state
        if not isinstance(seed, numbers.Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        monitor = Monitor("training" if self.verbose else None, self.logdir)
        return {"seed": int(seed), "steps": self.steps, "monitor": monitor}

    def _hold_out(self, data: TrainingSet) -> tuple[HoldOut, dict[str, Any]]:
        """Returns the rows that calibrate a conformal model, and the options of its run."""
        options = self._training_options()
        return HoldOut(data, options["seed"], conformal=True), options

    @classmethod
    def _loaded(cls, model: Any, **parameters: Any) -> Any:
        """Returns a fitted estimator with the arguments that would train `model` again."""
        schema = model.schema
        given = schema.labels if schema.has_header else range(len(schema.names))
        names = dict(zip(schema.names, given or schema.names, strict=True))
        for name, columns in (("drop", schema.dropped()), ("categorical", schema.categorical)):
            parameters[name] = [names[column] for column in columns] or ()
        estimator = cls(
            missing=model.missing, conformal=CONFORMAL_SCORES in model.extra_arrays, **parameters
        )
        estimator._adopt(model)
        return estimator

    def _adopt(self, model: Any) -> None:
        self._model = model
        names = model.schema.labels or model.schema.input_names()
        self.n_features_in_ = len(names)
        self.__dict__.pop("feature_names_in_", None)
        if model.schema.has_header:
            self.feature_names_in_ = np.array(names, dtype=object)
        if shares := importances(model):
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
            return schema.align(table, warnings.warn)
        except ValueError:
            raise ValueError(
                f"X has {len(table.names)} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            ) from None

    def _inputs(self, X: Any) -> tuple[Inputs, np.ndarray]:
        """Returns the inputs of every row, and which rows are usable."""
        table = self._table(X)
        return self._model.schema.encode(table, self.missing, self.unknown, warnings.warn)

    def _frame(self, X: Any, predict: Callable[[Inputs], dict[str, np.ndarray]]) -> pd.DataFrame:
        """Returns the columns that `predict` gives, and `unfamiliar`."""
        X = to_pandas(X)
        inputs, usable = self._inputs(X)
        columns = output_columns(self._model, predict(inputs), inputs, usable, warnings.warn)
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
        return schema.read_targets(table, self.missing)

    def _check_parameters(self) -> None:
        checks.boolean("conformal", self.conformal)
        checks.one_of("missing", self.missing, limits.MISSING_RULES)
        checks.one_of("unknown", self.unknown, limits.UNKNOWN_RULES)
        checks.between("steps", 1 if self.steps is None else self.steps, 1, limits.MAX_STEPS)
        checks.between("num_samples", self.num_samples, 2, limits.MAX_SAMPLES)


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
