"""The scikit-learn estimator."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_consistent_length

from symbnn_apps._files.files import PathLike
from symbnn_apps._tables.estimator import TableEstimator, as_vector_or_frame
from symbnn_apps._tables.reading import limits
from symbnn_apps._tables.reading.frames import to_pandas
from symbnn_apps.regression import _outputs
from symbnn_apps.regression._held_out import fit_and_record, fit_and_score, two_valued
from symbnn_apps.regression._model import Model
from symbnn_core import checks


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
        likelihood: str = "auto",
    ) -> None:
        super().__init__(
            drop=drop,
            categorical=categorical,
            missing=missing,
            unknown=unknown,
            steps=steps,
            num_samples=num_samples,
            random_state=random_state,
            verbose=verbose,
            logdir=logdir,
            conformal=conformal,
        )
        self.likelihood = likelihood

    def fit(self, X: Any, y: Any) -> "BayesianRegressor":
        """Trains on `X` of shape (rows, columns) and `y` of shape (rows,) or (rows, targets)."""
        y = to_pandas(y)
        data = self._training_set(X, y)
        checks.one_of("likelihood", self.likelihood, limits.LIKELIHOODS)
        for name in two_valued(data):
            warnings.warn(
                f"{name!r} has two values, and unless they are 0 and 1 its predictions can fall "
                "outside them; BayesianClassifier suits it better",
                stacklevel=2,
            )
        if self.conformal:
            hold_out, options = self._hold_out(data)
            self._adopt(fit_and_score(data, hold_out, likelihood=self.likelihood, **options)[0])
        else:
            self._adopt(fit_and_record(data, self.likelihood, **self._training_options()))
        self._is_vector = as_vector_or_frame(y).ndim == 1
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Returns the predictive mean in the shape of `y`, and if asked its standard deviation."""
        inputs, usable = self._inputs(X)
        summary = self._model.predict(inputs, samples=self.num_samples)
        mean, std = self._shaped(summary.mean, usable), self._shaped(summary.std, usable)
        return (mean, std) if return_std else mean

    def predict_frame(self, X: Any, level: float = 0.95) -> pd.DataFrame:
        """Returns the columns of `symbnn regress predict`, with the index of `X`.

        For each target T they are `T_mean`; the standard deviations `T_std`, `T_aleatoric` and
        `T_epistemic`; and `T_lower` and `T_upper`, an interval that holds with probability `level`.
        The last, `unfamiliar`, is empty or says why the row is unlike the training rows.
        """
        level = checks.fraction("level", level)
        columns, samples = _outputs.predicted_columns, self.num_samples
        return self._frame(X, lambda inputs: columns(self._model, inputs, level, samples=samples))

    def predict_quantiles(self, X: Any, quantiles: Sequence[float]) -> np.ndarray:
        """Returns the shape of `y`, with a last axis for the probabilities in `quantiles`."""
        if np.ndim(quantiles) != 1 or not len(quantiles):
            checks.refuse("quantiles", "a list of probabilities, such as [0.1, 0.9]", quantiles)
        probabilities = [checks.fraction("quantiles", value) for value in quantiles]
        inputs, usable = self._inputs(X)
        found = _outputs.quantiles(self._model, inputs, probabilities, samples=self.num_samples)
        return self._shaped(found, usable)

    def sample_y(self, X: Any, n_samples: int = 1, random_state: Any = 0) -> np.ndarray:
        """Draws targets, noise included: the shape of `y`, with a last axis of `n_samples`.

        Rows are drawn independently of each other.
        """
        count = checks.positive_int("n_samples", n_samples)
        rng = np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))
        inputs, usable = self._inputs(X)
        found = _outputs.sample(self._model, inputs, count, rng, samples=self.num_samples)
        return self._shaped(found, usable)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Returns R² on the rows that have every target and that `missing` does not leave out."""
        mean = self.predict(X)
        mean, true = mean.reshape(len(mean), -1), self._true_values(y)
        check_consistent_length(mean, true, sample_weight)
        rows = ~np.isnan(mean + true).any(axis=1)
        weights = None if sample_weight is None else np.asarray(sample_weight)[rows]
        return r2_score(true[rows], mean[rows], sample_weight=weights)

    @classmethod
    def load(cls, path: PathLike) -> "BayesianRegressor":
        """Reads a model that `save` or `symbnn regress train` wrote. No code in the file runs."""
        model = Model.load(path)
        regressor = cls._loaded(model, likelihood=model.extra_metadata.get("likelihood", "auto"))
        regressor._is_vector = len(model.schema.targets) == 1
        return regressor

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        self.likelihoods_ = [likelihood.name for likelihood in model.likelihoods]

    def _shaped(self, array: np.ndarray, usable: np.ndarray) -> np.ndarray:
        """Empties the unusable rows, and drops the axis of targets if `y` had none."""
        array[~usable] = np.nan
        return array[:, 0] if self._is_vector else array
