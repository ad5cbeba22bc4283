"""The draws of a training step, which come in pairs: μ + σε and μ − σε.

Each is an exact draw, so the ELBO's estimate has no bias. A pair needs one array of noise, and the
part of the gradient's noise that is linear in ε cancels.
"""

import functools
import math
from typing import Any

from keras import ops

from tfp_symbnn._backend import compiling, random
from tfp_symbnn._backend.tensors import Tensor, read
from tfp_symbnn._layers import scope
from tfp_symbnn._layers.base import BayesianLayer, masked
from tfp_symbnn._layers.dense import BayesianDense
from tfp_symbnn._layers.priors import MeanField, Sums

_FEWEST_WEIGHTS_TO_FUSE = 2**17  # Below this, a thousand steps would not repay the compiling.
_FEWEST_INPUTS_TO_SHARE = 128


def paired_draws(layer: BayesianLayer, count: int, seed: Tensor, batch: Any) -> list[scope.Affine]:
    """Returns a layer's affine map under `count` draws. `batch` is what it may get in them all."""
    fields = layer._mean_fields()
    q, shares = layer._gaussians(*fields), count > 3 and _takes_wide_batch(layer, batch)
    wanted, pairs = None if shares else count, math.ceil(count / 2)
    if scope.may_use_xla.get() and _is_large(layer):
        kernels, fields[0] = _fused_kernels(layer, fields[0], pairs, wanted, seed)
    else:
        kernels = _arrays(q.kernel_mean, q.kernel_stddev, pairs, wanted, seed)
    if (kept := scope.step_fields.get()) is not None:
        kept[id(layer)] = fields
    biases = [None] * len(kernels)
    if layer.use_bias:
        biases = _arrays(q.bias_mean, q.bias_stddev, pairs, wanted, random.salted(seed, 1))
    affines = [functools.partial(layer._apply, *pair) for pair in zip(kernels, biases, strict=True)]
    if not shares:
        return [*affines]
    # x(μ ± σε) = xμ ± xσε takes one product for each pair, and one for them all.
    outputs = _mirrored(*(affine(batch) for affine in affines))

    def apply(index: int, inputs: Tensor) -> Tensor:
        if inputs is batch:
            return outputs[index]
        half, pair = divmod(index, pairs)
        bias = _mirrored(biases[0], biases[1 + pair])[half] if layer.use_bias else None
        return layer._apply(_mirrored(kernels[0], kernels[1 + pair])[half], bias, inputs)

    return [functools.partial(apply, index) for index in range(count)]


def _is_large(layer: BayesianLayer) -> bool:
    size = math.prod(layer._kernel_mean.shape)
    return size >= _FEWEST_WEIGHTS_TO_FUSE and layer.variable_dtype == "float32"


def _takes_wide_batch(layer: BayesianLayer, batch: Any) -> bool:
    return (
        isinstance(layer, BayesianDense)
        and isinstance(batch, Tensor)
        and batch.dtype == layer.compute_dtype
        and len(batch.shape) > 1
        and batch.shape[-1] == layer._kernel_mean.shape[0] >= _FEWEST_INPUTS_TO_SHARE
    )


def _mirrored(mean: Tensor, *offsets: Tensor) -> list[Tensor]:
    return [mean + offset for offset in offsets] + [mean - offset for offset in offsets]


def _arrays(
    mean: Tensor, stddev: Tensor, pairs: int, count: int | None, seed: Tensor
) -> list[Tensor]:
    """Returns `count` draws, or without a count, μ and each pair's σε."""
    if count == 1:
        return [mean + stddev * random.many_normal(mean.shape, seed, mean.dtype)]
    offsets = stddev * random.many_normal([pairs, *mean.shape], seed, mean.dtype)
    if count is None:
        return [mean, *ops.unstack(offsets)]
    return [draw for half in _mirrored(mean, offsets) for draw in ops.unstack(half)][:count]


def _fused_kernels(
    layer: BayesianLayer, q: MeanField, pairs: int, count: int | None, seed: Tensor
) -> tuple[list[Tensor], MeanField]:
    """`_arrays` for a large kernel, and from the same pass over it, the sums for its KL."""
    trained, values = [q.mean, q.log_stddev], None
    if q.free is not None:
        values = read(layer._fixed_values)
        trained += [] if layer._scale is None else [layer._scale()]
    noise = [
        random.compiled_normal([*q.mean.shape], seed, ops.convert_to_tensor(pair))
        for pair in range(pairs)
    ]
    *kernels, size, moment, log_stddev = _arrays_and_sums(trained, q.free, values, noise, count)
    return kernels, q._replace(unit_sums=Sums(size, moment, log_stddev))


@compiling.fused
def _arrays_and_sums(
    trained: list[Tensor],
    free: Tensor | None,
    values: Tensor | None,
    noise: list[Tensor],
    count: int | None,
) -> list[Tensor]:
    q, scale = MeanField.of(trained[0], trained[1], free), trained[2:]
    mean, stddev = masked(q, values * scale[0] if scale else values)
    parts = [mean, *(stddev * epsilon for epsilon in noise)]
    sums = q.sums([*range(len(mean.shape) - 1)])
    return [*(parts if count is None else _mirrored(*parts)[:count]), *sums]
