"""What prediction and export know of a posterior."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import keras
from keras import ops

from symbnn_core import checks
from tfp_symbnn._backend import compiling
from tfp_symbnn._backend.tensors import Tensor, stacked_loop


class Probe(NamedTuple):
    """What a posterior learns from one row, before a graph is traced for rows like it.

    It is cached for as long as the model lives, so it must hold no reference to the model.

    Attributes:
        outputs: The network's outputs for that row.
        widest: The most numbers that a row is known to take at any point of a pass.
        is_opaque: Whether some large layer's activations were not measured.
        details: Whatever else the posterior wants handed back.
        is_joint: Set by a caller who needs each draw to be one function over all rows and batches.
    """

    outputs: Any
    widest: int
    is_opaque: bool
    details: Any = None
    is_joint: bool = False


class Posterior:
    """A distribution over a network's weights, seen only through the network's outputs.

    A posterior knows nothing of batches, likelihoods' summaries or export.
    """

    _has_far_draws = False
    """Whether draws of a smooth distribution can lie much further apart than the noise."""

    def _probe(self, row: Any) -> Probe:
        """Runs a batch of one row, eagerly."""
        raise NotImplementedError

    def _draw_outputs(self, inputs: Any, probe: Probe, count: int, seed: Tensor) -> list[Tensor]:
        """Returns each of the flattened outputs with the shape (count, rows, ...).

        A row's draws depend on the int32 scalar `seed` and on that row alone. Unless
        `probe.is_joint`, the draws of two rows need not be jointly those of one network.

        With a `seed` that is not symbolic, the noise is drawn while tracing. The graph then holds
        no random operation and no loop over draws, so that any format can take it.
        """
        raise NotImplementedError

    def _call_draw(self, inputs: Any, seed: Tensor) -> Any:
        """Returns the outputs of one whole function, the same for every call with `seed`.

        That is an int32 scalar too, and never symbolic.
        """
        raise NotImplementedError


def check_posterior(name: str, model: Any) -> None:
    """Refuses what has no draws."""
    if not isinstance(model, keras.Layer):
        checks.refuse(name, "a Keras 3 model", model)
    if getattr(model, "_gives_summaries", False):
        checks.refuse(name, "a posterior, such as the `.model` of this Predictive", model)


def in_rounds(
    one_round: Callable[[Any], list[Tensor]], size: int, count: int, seed: Any, dtypes: Any
) -> list[Tensor]:
    """Joins `count` draws from numbered rounds of `size`, in a loop only if `seed` is symbolic."""
    rounds = math.ceil(count / size)
    if not compiling.is_symbolic(seed):
        each = zip(*map(one_round, range(rounds)), strict=True)
        return [ops.concatenate(parts, axis=0)[:count] for parts in each]
    stacks = stacked_loop(one_round, rounds, dtypes)
    return [ops.reshape(s, [-1, *ops.shape(s)[2:]])[:count] for s in stacks]


def has_point_kernels(model: keras.Layer, measured: list[keras.Layer]) -> bool:
    """Tells whether `model` has a matrix of weights outside the `measured` layers."""
    inside = {id(weight) for layer in measured for weight in layer.weights}
    return any(len(w.shape) > 1 and id(w) not in inside for w in model.weights)
