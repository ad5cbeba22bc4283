"""The scikit-learn estimator."""

import dataclasses
import functools
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import check_random_state

from symbnn_apps._files.files import PathLike
from symbnn_apps._tables import limits
from symbnn_apps._tables.estimator import (
    TableEstimator,
    as_frame,
    as_vector_or_frame,
    on_complete_rows,
)
from symbnn_apps._tables.reading.frames import to_pandas
from symbnn_apps.regression._default_fit import fit_model
from symbnn_apps.regression._likelihood_choice import choose_likelihoods, warn_of_two_values
from symbnn_apps.regression._loading import load_regressor
from symbnn_apps.regression._model.model import RegressionModel
from symbnn_apps.regression._suggestions import suggested_rows
from symbnn_core import checks


@dataclasses.dataclass(kw_only=True, repr=False, eq=False)
class BayesianRegressor(MultiOutputMixin, RegressorMixin, TableEstimator):
    """The model of `symbnn regress`, for arrays and data frames.

    It does its own preprocessing, so columns may hold numbers, text and dates as they are. A data
    frame's columns are matched by name. Only `fit` imports TensorFlow.

    Args:
        drop: Columns to leave out, by name, or by index where they have no names.
        categorical: Columns of numbers to treat as categories. Text, booleans and a data frame's
            categoricals always are.
        missing: For a missing or unreadable cell: "refuse" raises an error, "drop" leaves the row
            out of training and predicts NaN for it, and "fill" fills the cell in.
        unknown: For a category that training never saw: "average" warns and averages over the
            known ones, and "refuse" raises an error.
        steps: Training steps of each round. The default grows with the number of rows.
        num_samples: Draws of the weights for predicting.
        random_state: Seed of training. Predictions always use the same draws.
        verbose: Whether to show a progress bar.
        logdir: Folder for TensorBoard logs.
        conformal: Whether to hold out a fifth of the rows, up to 2,000, and calibrate the intervals
            of `predict_frame` on them.
        likelihood: What values the targets can take: "real", "positive", "count", or "auto" to
            choose from each column.

    Attributes:
        n_features_in_: The number of columns that `fit` was given.
        feature_names_in_: Their names, if they had any.
        feature_importances_: Each one's share of the influence on the predictions.
        likelihoods_: The name of each target's likelihood.
    """

    likelihood: str = "auto"

    def fit(self, X: Any, y: Any) -> "BayesianRegressor":
        """Trains on `X` of shape (rows, columns) and `y` of shape (rows,) or (rows, targets)."""
        y = to_pandas(y)
        data = self._training_set(X, y)
        checks.one_of("likelihood", self.likelihood, limits.LIKELIHOODS)
        warn_of_two_values(data, warnings.warn, "BayesianClassifier")
        like = choose_likelihoods(data, self.likelihood)
        self._fit(data, functools.partial(fit_model, likelihood=self.likelihood, like=like))
        self._is_vector = as_vector_or_frame(y).ndim == 1
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Returns the predictive mean in the shape of `y`, and if asked its standard deviation."""
        inputs, usable = self._inputs(X, warn=True)
        summary = self._model.predict(inputs, samples=self.num_samples)
        mean, std = self._shaped(summary.mean, usable), self._shaped(summary.std, usable)
        return (mean, std) if return_std else mean

    def predict_frame(self, X: Any, level: float = 0.95) -> pd.DataFrame:
        """Returns the columns of `symbnn regress predict`, with the index of `X`.

        For each target T they are `T_mean`; the standard deviations `T_std`, `T_aleatoric` and
        `T_epistemic`; and `T_lower` and `T_upper`, an interval that holds with probability `level`.
        The last, `unfamiliar`, is empty or says why the row is unlike the training rows.
        """
        return self._frame(X, level)

    def predict_quantiles(self, X: Any, quantiles: Sequence[float]) -> np.ndarray:
        """Returns the shape of `y`, with a last axis for the probabilities in `quantiles`."""
        if np.ndim(quantiles) != 1 or not len(quantiles):
            checks.refuse("quantiles", "a list of probabilities, such as [0.1, 0.9]", quantiles)
        probabilities = [checks.fraction("quantiles", value) for value in quantiles]
        inputs, usable = self._inputs(X, warn=True)
        found = self._model.quantiles(inputs, probabilities, samples=self.num_samples)
        return self._shaped(found, usable)

    def sample_y(
        self, X: Any, n_samples: int = 1, random_state: Any = 0, noise: bool = True
    ) -> np.ndarray:
        """Draws targets: the shape of `y`, with a last axis of `n_samples`.

        Each draw is one function over all the rows. Without `noise` it gives their expected values,
        and with it each row also gets noise of its own.
        """
        count = checks.positive_int("n_samples", n_samples)
        checks.boolean("noise", noise)
        seed = check_random_state(random_state).randint(2**31 - 1)
        inputs, usable = self._inputs(X)
        blocks = self._model.functions(inputs, count, seed, noise=noise)
        return self._shaped(np.concatenate([values for _, values in blocks]), usable)

    def suggest(
        self, X: Any, count: int = 1, *, minimise: bool = False, target: str | None = None
    ) -> pd.DataFrame:
        """Returns the rows of `X` most worth trying next, as `predict_frame` does, the best first.

        Args:
            X: The candidates. Leave out those that have been tried.
            count: How many to pick. Each is picked for what it may add to those before it.
            minimise: Whether to seek a low target, and not a high one.
            target: Its name, if the model has several.
        """
        checks.between("count", count, 1, limits.MAX_SUGGESTIONS)
        checks.boolean("minimise", minimise)
        X = to_pandas(X)
        inputs, usable = self._inputs(X)
        rows = suggested_rows(self._model, inputs, usable, count, minimise=minimise, target=target)
        columns = self._model.output_columns(
            inputs.take(rows), usable[rows], warnings.warn, level=0.95, samples=self.num_samples
        )
        return pd.DataFrame(columns, index=as_frame(X).index[rows]).infer_objects()

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Returns R² on the rows that have every target and that `missing` does not leave out."""
        inputs, usable = self._inputs(X)
        mean = self._model.predict(inputs, samples=self.num_samples).mean
        mean[~usable] = np.nan
        return on_complete_rows(r2_score, self._true_values(y), mean, sample_weight)

    @classmethod
    def load(cls, path: PathLike) -> "BayesianRegressor":
        """Reads a model that `save` or `symbnn regress train` wrote. No code in the file runs."""
        model = load_regressor(path, warnings.warn)
        regressor = cls._loaded(model, likelihood=model.asked_for)
        regressor._is_vector = len(model.schema.targets) == 1
        return regressor

    def _adopt(self, model: RegressionModel) -> None:
        super()._adopt(model)
        self.likelihoods_ = [likelihood.name for likelihood in model.likelihoods]

    def _shaped(self, array: np.ndarray, usable: np.ndarray) -> np.ndarray:
        """Empties the unusable rows, and drops the axis of targets if `y` had none."""
        array[~usable] = np.nan
        return array[:, 0] if self._is_vector else array
