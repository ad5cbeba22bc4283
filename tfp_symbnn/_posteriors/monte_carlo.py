"""Training one network on several draws of its weights."""

from typing import Any

import keras

from symbnn_core import checks
from tfp_symbnn._objective.elbo import ElboModel
from tfp_symbnn._posteriors.interface import Posterior
from tfp_symbnn._serialization import register


@register
class MonteCarlo(ElboModel):
    """Runs `model` under several draws of its weights, and reports the ELBO.

    Outputs have the shape (rows, samples, ...). Compile it as you would compile `model`: losses see
    each draw and are averaged, and metrics see the mean output. `fit` and `evaluate` log, for each
    training example, `nll`, `kl` and `elbo` = −(`nll` + `kl`). These never include `kl_weight`.
    In training the draws come in pairs, μ + σε and μ − σε; otherwise they are independent.

    Args:
        model: Any Keras model with Bayesian layers. It stays available as `self.model`.
        num_samples: Draws for each batch.
        **kwargs: Arguments of `keras.Model`.
    """

    _adds_sample_axis = True

    def __init__(self, model: keras.Layer, num_samples: int, **kwargs: Any) -> None:
        if isinstance(model, Posterior):
            checks.refuse("model", "one network; in an Ensemble, wrap each member", model)
        super().__init__(model, **kwargs)
        self.num_samples = checks.positive_int("num_samples", num_samples)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"num_samples": self.num_samples}
