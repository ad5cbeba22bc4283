"""Deterministic models taken from a posterior."""

from typing import Any

import keras
from keras import ops

from symbnn_core import checks
from tfp_symbnn._backend import compiling, random
from tfp_symbnn._layers.plans import mean_outputs
from tfp_symbnn._posteriors.interface import Posterior, check_posterior
from tfp_symbnn._posteriors.mean_field import as_posterior, warn_if_certain
from tfp_symbnn._serialization import register
from tfp_symbnn._wrapper import Wrapper, full_precision


@register
class PosteriorMean(Wrapper):
    """A deterministic model: `model` with every weight at its posterior mean.

    It shares the weights of `model`, so it follows further training. Its output is that of the mean
    network, which is not the predictive mean that `predict` gives.

    Args:
        model: A model with Bayesian layers, or a `MonteCarlo` around one.
        **kwargs: Arguments of `keras.Model`.
    """

    def __init__(self, model: keras.Layer, **kwargs: Any) -> None:
        if isinstance(model, Posterior):
            expected = "one network; for the mean of another posterior, use Predictive"
            checks.refuse("model", expected, model)
        super().__init__(model, **kwargs)

    def call(self, inputs: Any, training: bool | None = None) -> Any:
        return mean_outputs(self.model, inputs, training)


@register
class Draw(Wrapper):
    """One function from a posterior. See `draw`."""

    def __init__(self, model: keras.Layer, seed: int, **kwargs: Any) -> None:
        super().__init__(model, **full_precision(kwargs))
        self._seed = seed

    def call(self, inputs: Any, training: bool | None = None) -> Any:
        with compiling.eagerly():
            seed = ops.convert_to_tensor(random.spawn_seeds(self._seed, 1)[0])
        return as_posterior(self.model)._call_draw(inputs, seed)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"seed": self._seed}


def draw(posterior: keras.Layer, seed: int) -> keras.Model:
    """Returns one function from a posterior, as a deterministic and differentiable model.

    Every row and every call meets the same weights, as Thompson sampling needs. Its outputs are the
    network's, without the likelihood's noise. It shares the posterior's weights, so it follows
    further training.

    Args:
        posterior: A model with Bayesian layers, an `Ensemble`, or what `laplace` or `mcmc` returns.
        seed: Which function: any non-negative integer.
    """
    check_posterior("posterior", posterior)
    if (checked := checks.optional_seed(seed)) is None:
        checks.refuse("seed", "a non-negative integer, which names the function", seed)
    warn_if_certain(posterior, stacklevel=2)
    return Draw(posterior, checked)
