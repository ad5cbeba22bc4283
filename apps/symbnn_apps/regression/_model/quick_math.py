"""Functions that prediction calls thousands of times for each row, built on NumPy's SIMD loops.

SciPy's `ndtr` and NumPy's `logaddexp` take one number at a time, which is several times slower.
"""

import numpy as np
from scipy import special

from symbnn_core.mixtures import GaussianMixture

# logit Φ(z) / z as a polynomial in z², highest power first: a weighted least-squares fit up to
# |z| = 6.5. Φ is then right to 2e-7, and to a ten-thousandth of itself above Φ = 0.001.
_LOGIT = (3.0933283e-9, -2.4438834e-7, 7.5973924e-6, -1.0827221e-4, -7.2277546e-5, 0.072674213)
_LOGIT_SLOPE = 1.5957676
_FARTHEST = 6.5
_LEAST_PROBABILITY = 1e-3
_NEWTON_STEPS = 6
_LAST_STEP = 0.02  # In sds of the narrowest component. The error left is about its square.


def softplus(x: np.ndarray) -> np.ndarray:
    """Returns log(1 + exp(x))."""
    return np.maximum(x, np.log1p(np.exp(np.clip(x, -80, 40))))


def normal_cdf(z: np.ndarray) -> np.ndarray:
    """Returns Φ(z), to about the precision of its type."""
    return _cdf_and_square(z)[0]


def _cdf_and_square(z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if z.dtype != np.float32:
        return special.ndtr(z), z * z
    z = np.clip(z, -_FARTHEST, _FARTHEST)
    square = z * z
    odds = square * -_LOGIT[0]
    for coefficient in _LOGIT[1:]:
        odds -= coefficient
        odds *= square
    odds -= _LOGIT_SLOPE
    odds *= z
    np.exp(odds, out=odds)
    odds += 1
    return np.reciprocal(odds, out=odds), square


def quantile(mixture: GaussianMixture, probability: float) -> np.ndarray:
    """Returns `mixture.quantile(probability)` for arrays of shape (components, rows).

    On the probit scale a nearly Gaussian mixture is nearly a line, so a few of Newton's steps solve
    it. A row on which they do not settle goes to the mixture's own, bracketing search.
    """
    if probability > 0.5:
        return -quantile(mixture._replace(means=-mixture.means), 1 - probability)
    means, stddevs, weights = mixture[:3]
    goal, sharpness = float(special.ndtri(probability)), 1 / stddevs
    at = np.einsum("cr,cr->r", weights, means + goal * stddevs)
    found, unsolved = np.empty(len(at)), np.arange(len(at))
    parts = [means, sharpness, weights, weights * sharpness, _LAST_STEP * stddevs.min(axis=0)]
    for _ in range(_NEWTON_STEPS if probability >= _LEAST_PROBABILITY else 0):
        means, sharpness, weights, heights, small = parts
        below, square = _cdf_and_square((at - means) * sharpness)
        square *= -0.5
        density = np.einsum("cr,cr->r", heights, np.exp(square, out=square))
        probit = special.ndtri(np.einsum("cr,cr->r", weights, below).astype(float))
        with np.errstate(all="ignore"):
            step = (goal - probit) * np.exp(-(probit**2) / 2) / density
            found[unsolved] = at + step
            going = np.flatnonzero(~((np.abs(step) <= small) & (np.abs(goal - probit) < 0.1)))
            unsolved = unsolved[going]
            at = np.nan_to_num(found[unsolved].clip(-1e30, 1e30)).astype(at.dtype)
        if not len(unsolved):
            return found
        if len(going) < len(step):
            parts = [part.take(going, axis=-1) for part in parts]
    hard = GaussianMixture(*(part[:, unsolved].astype(float) for part in mixture[:3]))
    found[unsolved] = hard.quantile(probability)
    return found
