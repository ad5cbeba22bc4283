"""The scikit-learn estimator."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from symbnn_apps._files.files import PathLike
from symbnn_apps._tables.estimator import TableEstimator, as_vector_or_frame, on_complete_rows
from symbnn_apps._tables.reading.frames import to_pandas
from symbnn_apps._tables.reading.spellings import cell_text
from symbnn_apps._tables.schema.classes import Classes
from symbnn_apps._tables.schema.schema import Inputs
from symbnn_apps.classification._default_fit import fit_model
from symbnn_apps.classification._model import ClassificationModel, load_classifier
from symbnn_core import checks


class BayesianClassifier(ClassifierMixin, TableEstimator):
    """The model of `symbnn classify`, for arrays and data frames.

    It does its own preprocessing, so columns may hold numbers, text and dates as they are. A data
    frame's columns are matched by name. Only `fit` imports TensorFlow.

    Args:
        drop: Columns to leave out, by name, or by index where they have no names.
        categorical: Columns of numbers to treat as categories. Text, booleans and a data frame's
            categoricals always are.
        missing: For a missing or unreadable cell: "refuse" raises an error, "drop" leaves the row
            out of training and predicts None and NaN for it, and "fill" fills the cell in.
        unknown: For a category that training never saw: "average" warns and averages over the
            known ones, and "refuse" raises an error.
        steps: Training steps of each round. The default grows with the number of rows.
        num_samples: Draws of the weights for predicting.
        random_state: Seed of training. Predictions always use the same draws.
        verbose: Whether to show a progress bar.
        logdir: Folder for TensorBoard logs.
        conformal: Whether to hold out a fifth of the rows, up to 2,000, for `predict_set`.

    Attributes:
        classes_: The classes, sorted, in the order of `predict_proba`'s columns.
        n_features_in_: The number of columns that `fit` was given.
        feature_names_in_: Their names, if they had any.
        feature_importances_: Each one's share of the influence on the probabilities.
    """

    def fit(self, X: Any, y: Any) -> "BayesianClassifier":
        """Trains on `X` of shape (rows, columns) and `y` of shape (rows,)."""
        y = to_pandas(y)
        name = self._targets(y).names[0]
        labels = column_or_1d(_labels(y), warn=True)
        present = ~pd.isna(labels)
        # Every distinct value is a class here, however a file's reader would take its text.
        known = np.array(labels[present].tolist())
        check_classification_targets(known)
        values, indices = np.unique(known, return_inverse=True)
        if len(values) == 1:
            raise ValueError(f"y has only one class, {values.item()!r}; a classifier needs two")
        codes = pd.Series(np.nan, range(len(labels)), name=name)
        codes[present] = indices
        data = self._training_set(X, codes, classes=True)
        assert data.schema.classes is not None
        kept = values[data.schema.classes.values].tolist()
        data.schema.classes = Classes(name, [*map(cell_text, kept)], kept)
        self._fit(data, fit_model)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Returns each row's likeliest class."""
        probabilities = self.predict_proba(X)
        classes, is_dropped = self.classes_[probabilities.argmax(axis=1)], np.isnan(probabilities)
        return np.where(is_dropped[:, 0], np.array(None), classes) if is_dropped.any() else classes

    def predict_proba(self, X: Any) -> np.ndarray:
        """Returns probabilities of shape (rows, classes)."""
        return self._probabilities(*self._inputs(X, warn=True))

    def predict_set(self, X: Any, level: float = 0.95) -> np.ndarray:
        """Returns booleans of shape (rows, classes): sets that hold the true class that often."""
        check_is_fitted(self)
        if not self._model.is_conformal:
            checks.refuse("conformal", "True when fitting, for `predict_set` to work", False)
        return self._model.sets(self.predict_proba(X), checks.fraction("level", level))

    def predict_frame(self, X: Any, level: float = 0.95) -> pd.DataFrame:
        """Returns the columns of `symbnn classify predict`, with the index of `X`.

        For a target T they are `T_class`; `T_p_C` for each class C; the variances `T_aleatoric` and
        `T_epistemic`; from a conformal model `T_set`, at that `level`; and `unfamiliar`.
        """
        return self._frame(X, level)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Returns the accuracy on the rows that have a class and that `missing` does not drop."""
        probabilities = self._probabilities(*self._inputs(X))
        true = column_or_1d(_labels(y))
        # Where the model came from the command, y may spell its classes as a file does.
        labels = pd.Index(self._model.classes.values).get_indexer(true).astype(float)
        if (others := labels < 0).any():
            labels[others] = self._true_values(true[others])[:, 0]
        chosen = np.where(np.isnan(probabilities[:, 0]), np.nan, probabilities.argmax(axis=1))
        return on_complete_rows(accuracy_score, labels, chosen, sample_weight)

    @classmethod
    def load(cls, path: PathLike) -> "BayesianClassifier":
        """Reads a model that `save` or `symbnn classify train` wrote. No code in the file runs."""
        return cls._loaded(load_classifier(path, warnings.warn))

    def _probabilities(self, inputs: Inputs, usable: np.ndarray) -> np.ndarray:
        probabilities = self._model.predict(inputs, samples=self.num_samples).mean
        return np.where(usable[:, None], probabilities, np.nan)

    def _adopt(self, model: ClassificationModel) -> None:
        super()._adopt(model)
        self.classes_ = np.array(model.classes.values)


def _labels(y: Any) -> np.ndarray:
    """Returns `y` as an array, in which a gap does not turn whole numbers into floats."""
    y = as_vector_or_frame(y)
    is_nullable = isinstance(y, pd.Series) and y.dtype.kind in "iub" and y.hasnans
    return y.to_numpy(object, na_value=None) if is_nullable else np.asarray(y)
