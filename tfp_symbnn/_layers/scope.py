"""How a wrapper tells the Bayesian layers inside any model which weights to use.

Keras passes no arguments of ours down through a model, so the instructions travel in a context
variable. It is read while a function is traced, and each replica's thread has its own.
"""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from types import MappingProxyType
from typing import Any

Affine = Callable[..., Any]
"""Takes a layer's inputs to its outputs before the activation.

A recurrent layer also passes `initial_state`, `mask` and `training`, by keyword.
"""

Plan = Mapping[int, Affine]
"""One pass through a model: the affine map of each layer, by the layer's `id`."""

_plan: ContextVar[Plan] = ContextVar("plan", default=MappingProxyType({}))

kl_is_counted: ContextVar[bool] = ContextVar("kl_is_counted", default=False)
"""Silences the layers' KL regularisers, for a caller that computes the KL itself."""

may_use_xla: ContextVar[bool] = ContextVar("may_use_xla", default=False)
"""Whether XLA may draw large kernels, and sum them for the KL."""

step_fields: ContextVar[dict[int, Any] | None] = ContextVar("step_fields", default=None)
"""In a training step, what the draws have read of each layer, by its `id`, for the KL to reuse."""


@contextlib.contextmanager
def holding(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    """Gives one of these variables a value for a while."""
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def following(plan: Plan) -> contextlib.AbstractContextManager[None]:
    """Makes the layers in `plan` follow it, in place of drawing weights of their own."""
    return holding(_plan, {**_plan.get(), **plan})


def planned(layer: object) -> Affine | None:
    """Returns the affine map that `layer` has been told to use, if any."""
    return _plan.get().get(id(layer))
