"""The three likelihoods of a target.

Each is the same noise model on a scale of its own:

- "real": the target itself.
- "positive": log(exp(y / knee) − 1), which is a logarithm below the knee and a line above it. So
  intervals stay above 0, and yet nothing grows exponentially away from the data.
- "count": the whole part of a positive value (Kowal and Canale, 2020). Unlike a Poisson's, its
  spread and its share of zeros are free.
"""

import dataclasses
import math

import numpy as np

from symbnn_apps._tables.schema.targets import Target
from symbnn_apps.regression._model.noise import softplus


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

    def scaled(self, y: np.ndarray) -> np.ndarray:
        """Takes values to the network's scale. A count's is the lower edge of its stretch."""
        if self.name != "real":
            y = np.where(y > (self.most or np.inf), np.inf, warp(y + self.shift, self.knee))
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
        slope = (
            np.zeros_like(y) if self.name == "real" else warp_log_slope(y + self.shift, self.knee)
        )
        return slope - math.log(self.spread)


def warp(y: np.ndarray, knee: float) -> np.ndarray:
    """Returns log(exp(y / knee) − 1)."""
    ratio = np.maximum(y / knee, 0)
    with np.errstate(divide="ignore"):
        return ratio + np.log(-np.expm1(-ratio))


def warp_log_slope(y: np.ndarray, knee: float) -> np.ndarray:
    """Returns the log of the derivative of `warp`."""
    return -np.log(-knee * np.expm1(-np.maximum(y / knee, 1e-300)))


def ruled_out(y: np.ndarray, name: str, most: int | None = None) -> np.ndarray:
    """Tells which values the likelihood of that name cannot give."""
    wrong = (y < 0) | (y > (most or np.inf)) | ((y % 1 != 0) & (name == "count"))
    return wrong & (name != "real")
