"""The noise model: what a network's outputs say about a target on its `TargetLikelihood`'s scale.

Given the weights, a target is a mixture of two Gaussians: a core, and a tail that is wider or lies
to one side. The tail takes outliers, skew and second modes, which would otherwise widen every row's
interval.
"""

import math
from typing import Any, NamedTuple

import numpy as np

OUTPUTS_PER_TARGET = 5
_MOST_TAIL_WEIGHT = 0.9


class Noise(NamedTuple):
    """The core and the tail, as arrays of shape (2, ..., targets)."""

    means: Any
    stddevs: Any
    log_weights: Any


def softplus(x: Any, ops: Any = np) -> Any:
    """Returns log(1 + exp(x)). NumPy's own `logaddexp` is several times slower."""
    if ops is np:
        return np.maximum(x, np.log1p(np.exp(np.clip(x, -80, 40))))
    return ops.logaddexp(x, 0.0)


def noise_mixture(outputs: Any, least_noise: Any, ops: Any = np) -> Noise:
    """Takes a network's outputs (..., 5 · targets) to components. `ops` is `numpy` or `keras.ops`.

    The tail's reach is the root of its squared shift plus its variance. A tail too light to move
    the 95% interval reaches at most about 2 / √weight cores, so that it cannot swamp the mean and
    the standard deviation either.
    """
    centre, width, shift, ratio, share = ops.split(outputs, OUTPUTS_PER_TARGET, axis=-1)
    core = softplus(width - 1.0, ops)
    log_weight = math.log(_MOST_TAIL_WEIGHT) - softplus(2.0 - share, ops)
    weight = ops.exp(log_weight)
    inverse_limit = ops.exp(log_weight / 2 - 12 * weight) / (2 * (core + least_noise))
    wanted = softplus(width + ratio, ops)
    reach = core + wanted / (1 + wanted * inverse_limit)
    tail = reach / ops.sqrt(1 + shift * shift / 4)
    return Noise(
        ops.stack([centre, centre + tail * shift / 2]),
        ops.stack([core, tail]) + least_noise,
        ops.stack([ops.log1p(-weight), log_weight]),
    )
