"""The three likelihoods of a target, and how one is chosen from its column.

Each is the same noise model on a scale of its own:

- "real": the target itself.
- "positive": log(exp(y / knee) − 1), which is a logarithm below the knee and a line above it. So
  intervals stay above 0, and yet nothing grows exponentially away from the data.
- "count": the whole part of a positive value (Kowal and Canale, 2020). Unlike a Poisson's, its
  spread and its share of zeros are free.
"""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from symbnn_apps._files.errors import InputError
from symbnn_apps._tables.reading.limits import LIKELIHOODS
from symbnn_apps._tables.reading.table import quoted
from symbnn_apps._tables.schema.columns import centre_and_spread
from symbnn_apps._tables.schema.encoding import Notify
from symbnn_apps._tables.schema.targets import Target
from symbnn_apps._tables.schema.training_set import EncodedRows
from symbnn_apps.regression._model.quick_math import softplus
from symbnn_core import checks

_LEAST_NOISE = 1e-3
_LARGEST_MEDIAN_COUNT = 100
_COARSE_GRID = 0.1  # Half a step, as a share of the spread.
_LEAST_GAIN = 0.01  # In log-likelihood for a row.
_MOST_ROWS = 5_000
_MOST_COLUMNS = 200


@dataclasses.dataclass(frozen=True)
class TargetLikelihood:
    """A target's scale. Every field is saved with a model.

    Attributes:
        name: "real", "positive" or "count".
        centre: The network sees (warped value − centre) / spread.
        spread: See `centre`.
        least_noise: The smallest noise sd, as the network sees it.
        knee: Where the warp turns from a logarithm into a line.
        shift: Added before the warp, so that a positive target may be 0.
        most: The largest possible count, if there is one.
    """

    name: str
    centre: float
    spread: float
    least_noise: float
    knee: float = 1.0
    shift: float = 0.0
    most: int | None = None

    @classmethod
    def real(cls, target: Target) -> "TargetLikelihood":
        """Returns the likelihood that only standardises."""
        return cls("real", target.centre, target.spread, target.least_noise / target.spread)

    def suits_float32(self) -> bool:
        """Tells whether float32 can tell apart the warped values that the least noise parts."""
        return self.name == "real" or 1e-2 < self.spread / max(abs(self.centre), 1) < 1e6

    def scaled(self, y: np.ndarray) -> np.ndarray:
        """Takes values to the network's scale. A count's is the lower edge of its stretch."""
        if self.name != "real":
            y = np.where(y > (self.most or np.inf), np.inf, _warp(y + self.shift, self.knee))
        return (y - self.centre) / self.spread

    def unscaled(self, z: np.ndarray) -> np.ndarray:
        """Undoes `scaled`, before any rounding."""
        y = self.centre + self.spread * z
        if self.name == "real":
            return y
        return np.clip(
            self.knee * softplus(y) - self.shift, 0, self.most + 0.5 if self.most else None
        )

    def values(self, z: np.ndarray) -> np.ndarray:
        """Takes points of the network's scale to values of the target."""
        return np.floor(self.unscaled(z)) if self.name == "count" else self.unscaled(z)

    def log_slope(self, y: np.ndarray) -> np.ndarray:
        """Returns the log of the derivative of `scaled`."""
        slope = np.zeros_like(y) if self.name == "real" else _log_slope(y + self.shift, self.knee)
        return slope - math.log(self.spread)


def _warp(y: np.ndarray, knee: float) -> np.ndarray:
    ratio = np.maximum(y / knee, 0)
    with np.errstate(divide="ignore"):
        return ratio + np.log(-np.expm1(-ratio))


def _log_slope(y: np.ndarray, knee: float) -> np.ndarray:
    return -np.log(-knee * np.expm1(-np.maximum(y / knee, 1e-300)))


def choose_likelihoods(data: EncodedRows, name: str = "auto") -> tuple[TargetLikelihood, ...]:
    """Returns each target's likelihood: the one named, or with "auto" the one its values suggest.

    Raises:
        InputError: A target has values that the named likelihood cannot give.
    """
    checks.one_of("likelihood", name, LIKELIHOODS, error=InputError)
    pairs = zip(data.schema.targets, data.y.T, strict=True)
    return tuple(_choose(target, y, data.inputs.dense, name) for target, y in pairs)


def rescaled(
    likelihoods: Sequence[TargetLikelihood], data: EncodedRows
) -> tuple[TargetLikelihood, ...]:
    """Returns likelihoods of the same kinds, scaled by these rows alone."""
    found = []
    for likelihood, target, y in zip(likelihoods, data.schema.targets, data.y.T, strict=True):
        own = _choose(target, y, data.inputs.dense, likelihood.name) if np.ptp(y) else likelihood
        found.append(dataclasses.replace(own, most=likelihood.most))
    return tuple(found)


def warn_of_two_values(data: EncodedRows, notify: Notify, classifier: str) -> None:
    """Points to the `classifier` for each target that looks like two classes."""
    for name, y in zip(data.schema.target_names(), data.y.T, strict=True):
        if np.isin(y, [y.min(), y.max()]).all() and len(y) > 2:
            notify(
                f"target {quoted(name)} has two values, and unless they are 0 and 1 its "
                f"predictions can fall outside them; {classifier} suits it better"
            )


def ruled_out(y: np.ndarray, name: str, most: int | None = None) -> np.ndarray:
    """Tells which values the likelihood of that name cannot give."""
    wrong = (y < 0) | (y > (most or np.inf)) | ((y % 1 != 0) & (name == "count"))
    return wrong & (name != "real")


def _choose(target: Target, y: np.ndarray, dense: np.ndarray, name: str) -> TargetLikelihood:
    wrong = ruled_out(y, name)
    if name == "real" or (name == "auto" and wrong.any()):
        return TargetLikelihood.real(target)
    if wrong.any():
        raise InputError(
            f"target {quoted(target.name)} holds {y[wrong][0]:g}, which the likelihood {name!r} "
            "cannot give; correct it, or give --likelihood real"
        )
    # Grades and ratings are whole too, but stay clear of 0 and vary far less than counts do.
    looks_counted = np.median(y) <= _LARGEST_MEDIAN_COUNT and (
        y.min() == 0 or y.var() >= y.mean() / 2
    )
    if name == "count" or (name == "auto" and not (y % 1).any() and looks_counted):
        knee, _ = _best_knee(y + 0.5, dense)
        centre, spread = centre_and_spread(_warp(y + 0.5, knee))
        most = 1 if name == "auto" and y.max() == 1 else None
        return TargetLikelihood("count", centre, spread, _LEAST_NOISE, knee, most=most)

    zeros = np.count_nonzero(y == 0)
    shift = float(np.quantile(y[y > 0], 0.05)) / 2 if zeros else 0.0
    knee, gain = _best_knee(y + shift, dense)
    is_coarse = target.least_noise > _COARSE_GRID * target.spread
    # A line or a wave that happens to stay above 0 gains nothing, and may well cross it later.
    is_bounded = zeros > 2 or (gain > _LEAST_GAIN + 2 / len(y) and not is_coarse)
    if name == "auto" and not is_bounded:
        return TargetLikelihood.real(target)
    centre, spread = centre_and_spread(_warp(y + shift, knee))
    slope = math.exp(_log_slope(np.median(y[y > 0]) + shift, knee))
    least_noise = max(_LEAST_NOISE, target.least_noise * slope / spread * is_coarse)
    return TargetLikelihood("positive", centre, spread, least_noise, knee, shift)


def _best_knee(y: np.ndarray, dense: np.ndarray) -> tuple[float, float]:
    """Returns the knee that suits a linear model best, and its gain over no warp (as Box-Cox)."""
    rows = np.random.default_rng(0).permutation(len(y))[:_MOST_ROWS]
    rows[:2] = y.argmin(), y.argmax()
    columns = min(_MOST_COLUMNS, len(rows) // 5)
    basis, _ = np.linalg.qr(np.column_stack([np.ones(len(rows)), dense[rows, :columns]]))
    y = y[rows]

    def misfit(values: np.ndarray) -> float:
        return math.log(np.std(values - basis @ (basis.T @ values)) + 1e-6 * np.std(values))

    knees = np.geomspace(np.quantile(y, 0.05) / 4, y.max(), 12)
    scores = [_log_slope(y, knee).mean() - misfit(_warp(y, knee)) for knee in knees]
    return float(knees[np.argmax(scores)]), float(max(scores) + misfit(y))
