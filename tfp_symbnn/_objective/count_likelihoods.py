"""Likelihoods of counts."""

import keras
from keras import ops
from tensorflow_probability import distributions as tfd

from tfp_symbnn._backend.tensors import Tensor
from tfp_symbnn._objective.likelihoods import Likelihood, Noise, NoisyLikelihood, refuse_targets
from tfp_symbnn._serialization import register


class CountLikelihood(Likelihood):
    """A likelihood of 0, 1, 2 and so on, whose distribution can be built in any precision."""

    def _log_prob(self, y: Tensor, outputs: Tensor) -> Tensor:
        refuse_targets(y < 0, self, "counts, 0 or more. Do not standardise them")
        # The terms grow as y · log y and nearly cancel, which leaves float32 no digits at 10⁶.
        log_prob = super()._log_prob(ops.cast(y, "float64"), ops.cast(outputs, "float64"))
        return ops.cast(log_prob, outputs.dtype)


@register
class PoissonNLL(CountLikelihood):
    """The negative log-likelihood of Poisson counts, summed over the last axis.

    The model predicts the logarithm of each mean, so its last layer needs no activation.

    Args:
        name: Name of the loss.
    """

    def __init__(self, name: str = "poisson_nll") -> None:
        super().__init__(name)

    def distribution(self, outputs: Tensor) -> tfd.Distribution:
        return tfd.Poisson(log_rate=outputs)


class KerasPoisson(CountLikelihood):
    """What Keras's "poisson" loss stands for. The model predicts the mean itself."""

    def distribution(self, outputs: Tensor) -> tfd.Distribution:
        return tfd.Poisson(rate=outputs + keras.config.epsilon())


@register
class NegativeBinomialNLL(CountLikelihood, NoisyLikelihood):
    """The negative log-likelihood of counts that vary more than Poisson ones.

    The model predicts the logarithm of each mean μ, and the variance is μ + dispersion · μ².

    Args:
        dispersion: A number, one for each target, or "predicted", as `GaussianNLL`'s `stddev` is.
        name: Name of the loss.
    """

    def __init__(self, dispersion: Noise, name: str = "negative_binomial_nll") -> None:
        super().__init__("dispersion", dispersion, name)

    def distribution(self, outputs: Tensor) -> tfd.Distribution:
        log_mean, dispersion = self._location_and_noise(outputs)
        return tfd.NegativeBinomial(1 / dispersion, logits=log_mean + ops.log(dispersion))
