"""Ridge regression on the network's inputs: the baseline of `train`."""

import numpy as np
from scipy import special
from sklearn.linear_model import Ridge

from symbnn_apps._tables.schema.training_set import EncodedRows
from symbnn_apps.regression._model.distribution import Summary
from symbnn_core.mixtures import gaussian_log_density


def baseline(training: EncodedRows, test: EncodedRows) -> Summary:
    """Predicts the test rows, with the noise level that is best for them, and no intervals."""
    scales = [(target.centre, target.spread, target.least_noise) for target in test.schema.targets]
    centre, spread, least_noise = np.transpose(scales)
    ridge = Ridge(solver="lsqr", tol=1e-8)
    ridge.fit(training.design_matrix(), (training.y - centre) / spread)
    mean = centre + spread * ridge.predict(test.design_matrix()).reshape(test.y.shape)
    noise = np.maximum(np.sqrt(np.mean((mean - test.y) ** 2, axis=0)), least_noise)
    density, rank = gaussian_log_density(test.y, mean, noise), special.ndtr((test.y - mean) / noise)
    return Summary(*np.broadcast_arrays(mean, noise, 0.0, np.nan, np.nan, density, rank))
