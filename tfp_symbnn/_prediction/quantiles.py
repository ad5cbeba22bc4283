"""Finding a mixture's quantiles inside a graph: quickly, or with operations that any format has."""

import math
from collections.abc import Callable, Sequence
from statistics import NormalDist
from typing import Any

import numpy as np
import tensorflow_probability as tfp
from keras import ops
from scipy import special

from symbnn_core.mixtures import Arithmetic, Cdf
from tfp_symbnn._backend.tensors import Tensor, erfc, gather, ndtri

_TOLERANCE = 2e-5  # Relative, in the probability beyond the quantile.
_MOST_STEPS = 100
_FAR = 1e30  # Not infinity: tf2onnx turns `where` into products, and 0 · ∞ is NaN.
_TABLE_STEPS = 2048
_SMALLEST_TAIL = 1e-12

Function = Callable[[Tensor], Tensor]


def bisect(
    cdf: Function, probability: float, guess: Tensor, step: Tensor, is_whole: bool = False
) -> Tensor:
    """Returns the least values at which `cdf` reaches `probability`, or NaN if it never does.

    It walks from `guess` in growing steps until it has passed the answer, and then halves. A cdf of
    NaN counts as 0, since TFP gives that below some supports.
    """
    tolerance = 0.0 if is_whole else _TOLERANCE * min(probability, 1 - probability)
    rounded = ops.floor if is_whole else lambda values: values

    def narrow(trial: Tensor, step: Tensor, low: Tensor, high: Tensor, _: Any) -> Any:
        # Within the tolerance both ends move, which closes the bracket.
        excess = cdf(trial) - probability
        low = ops.where(excess >= tolerance, low, trial)
        high = ops.where(excess >= -tolerance, trial, high)
        inward = ops.where(high < _FAR, (low + high) / 2, low + step)
        following = rounded(ops.where(low > -_FAR, inward, high - step))
        is_open = (low < following) & (following < high)
        goes_on = ops.any(ops.reshape(is_open, [-1]), 0)
        return ops.where(is_open, following, trial), ops.minimum(2 * step, _FAR), low, high, goes_on

    far = ops.zeros_like(guess) + _FAR
    # A step too small to change the guess would end the walk.
    step = ops.maximum(step, 1e-6 * ops.abs(guess) + float(is_whole))
    start = rounded(guess), step, -far, far, True
    *_, low, high, _ = ops.while_loop(
        lambda *s: s[-1], narrow, start, maximum_iterations=_MOST_STEPS
    )
    # Halving never quite reaches a point mass at 0.
    high = ops.where((low < 0) & (high > 0) & (high < _FAR), ops.zeros_like(high), high)
    return ops.where(high < _FAR, high, math.nan)


def tabulated(cdf: Callable[[Any], Any], quantile: Callable[[float], float]) -> Function:
    """Takes a SciPy cdf that is symmetric about 0 into a graph, to about five digits of its tails.

    The logarithm of the tail is interpolated against log(1 + |z|), on which it is nearly straight.
    """
    step = math.log1p(-quantile(_SMALLEST_TAIL)) / _TABLE_STEPS
    table = np.log(cdf(-np.expm1(step * np.arange(_TABLE_STEPS + 2))))

    def interpolate(z: Tensor) -> Tensor:
        place = ops.minimum(ops.log(1 + ops.abs(z)) / step, _TABLE_STEPS)
        index = ops.maximum(ops.minimum(ops.cast(place, "int32"), _TABLE_STEPS), 0)  # Even of NaN.
        start, slope = (gather(ops.cast(t, z.dtype), index) for t in (table, np.diff(table)))
        tail = ops.exp(start + slope * (place - ops.cast(index, z.dtype)))
        return ops.where(z < 0, tail, 1 - tail)

    return interpolate


def _normal_cdf(z: Tensor) -> Tensor:
    return erfc(z * -(0.5**0.5)) / 2


def _invert_cdf(
    cdf: Cdf, parameters: Sequence[Tensor], probability: float, low: Tensor, high: Tensor
) -> Tensor:
    """`symbnn_core.mixtures.invert_cdf` inside a graph."""

    def excess(values: Tensor) -> Tensor:
        below = ops.clip(cdf(values, *parameters), 1e-30, 1 - 1e-7)
        return ndtri(below) - NormalDist().inv_cdf(probability)

    tolerances = {"position_tolerance": 0.0, "value_tolerance": 5e-5}
    return tfp.math.find_root_chandrupatla(excess, low, high, **tolerances).estimated_root


def _bisect_cdf(
    cdf: Cdf, parameters: Sequence[Tensor], probability: float, low: Tensor, high: Tensor
) -> Tensor:
    guess, step = (low + high) / 2, (high - low) / 2
    return bisect(lambda values: cdf(values, *parameters), probability, guess, step)


FAST = Arithmetic(ops, _normal_cdf, ops.logsumexp, _invert_cdf)
PORTABLE = FAST._replace(normal_cdf=tabulated(special.ndtr, special.ndtri), invert_cdf=_bisect_cdf)
"""LiteRT has no error function, and neither it nor ONNX has the inverse."""
