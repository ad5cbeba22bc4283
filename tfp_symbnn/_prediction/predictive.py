"""A posterior's summaries as a Keras model, for serving."""

import functools
from typing import Any

import keras
from keras import ops

from symbnn_core import checks
from tfp_symbnn._backend import compiling, random
from tfp_symbnn._backend.tensors import Tensor
from tfp_symbnn._export import portable
from tfp_symbnn._export.served import Served
from tfp_symbnn._objective import stock_losses
from tfp_symbnn._objective.count_likelihoods import CountLikelihood
from tfp_symbnn._posteriors.interface import check_posterior
from tfp_symbnn._posteriors.mean_field import warn_if_certain
from tfp_symbnn._prediction import batching, quantiles, summaries
from tfp_symbnn._prediction.calibrated import calibrations_of, draws_for
from tfp_symbnn._serialization import register


@register
class Predictive(Served):
    """A deterministic model that returns what `predict` does, with the same draws at every call.

    The outputs are a dictionary of `Prediction`'s fields: `mean`, `stddev`, `aleatoric` and
    `epistemic`; then `lower` and `upper`, or for classes `entropy`, `mutual_information` and any
    conformal `sets`. With several outputs, each key starts with its output's name.

    It shares the posterior's weights, saves to `.keras`, and exports for any batch size as
    "tf_saved_model", "litert" (built-in operations only) or "onnx". The last needs the packages
    `onnx` and `tf2onnx`. The time to export, and the file, grow with `num_samples`.

    Args:
        posterior: Anything that `predict` takes. It stays available as `self.model`.
        likelihood: As in `predict`.
        num_samples: Draws of the weights.
        level: Probability that the interval holds, or None for no interval.
        seed: Seed of the draws.
        **kwargs: Arguments of `keras.Model`.
    """

    _gives_summaries = True

    def __init__(
        self,
        posterior: keras.Layer,
        *,
        likelihood: Any = None,
        num_samples: int = 100,
        level: float | None = 0.95,
        seed: int | None = 0,
        **kwargs: Any,
    ) -> None:
        check_posterior("posterior", posterior)
        super().__init__(posterior, **kwargs)
        self.loss: Any = self.loss if likelihood is None else likelihood
        for loss in keras.tree.flatten(self.loss):
            summaries.check_likelihood(loss)
        self._num_samples = checks.positive_int("num_samples", num_samples)
        self._level = None if level is None else checks.fraction("level", level)
        seed = checks.optional_seed(seed)
        self._seed = random.spawn_seeds(None, 1)[0] if seed is None else seed
        for calibration in calibrations_of(self.model, 0):
            calibration.thresholds(self._level)  # Refuses a level that the rows cannot support.
        warn_if_certain(self.model, stacklevel=2)

    def call(self, inputs: Any) -> dict[str, Tensor]:
        count, seed = draws_for(self.model, self._num_samples, self._seed)
        outputs, draws = self._fixed_draws(inputs, count, seed)
        with compiling.eagerly():
            losses = batching.losses_for(self.model, self.loss, outputs, stacklevel=1)
        summarise = functools.partial(
            summaries.summarise, level=self._level, arithmetic=quantiles.PORTABLE
        )
        calibrations = calibrations_of(self.model, len(losses))
        each = batching.apply_each(summarise, losses, calibrations, draws, [None] * len(draws))
        results: summaries.Summary = {}
        for prefix, summary in zip(self._prefixes(outputs), each, strict=True):
            summary["stddev"] = ops.sqrt(summary["aleatoric"] + summary["epistemic"])
            results |= {prefix + field: value for field, value in summary.items()}
        return results

    def _prefixes(self, outputs: Any) -> list[str]:
        """Returns what each output's keys start with. The formats take no nested outputs."""
        paths = [path for path, _ in keras.tree.flatten_with_path(outputs)]
        if len(paths) == 1:
            return [""]
        names = getattr(self.model, "output_names", ())
        if isinstance(outputs, dict) or len(set(names)) != len(paths):
            names = ["_".join(map(str, path)) for path in paths]
        return [f"{name}_" for name in names]

    def _export(self, filepath: Any, format: str, **options: Any) -> None:
        likelihoods = map(stock_losses.as_likelihood, keras.tree.flatten(self.loss))
        counts = any(isinstance(own, CountLikelihood) for own in likelihoods)
        is_conformal = calibrations_of(self.model, 1)[0].scores is not None
        if format in portable.FORMATS and counts and self._level is not None and not is_conformal:
            raise ValueError(
                f"`format` {format!r} has no incomplete gamma or beta function, which the interval "
                "of a count needs. Export a conformal one, from calibrate(..., "
                "method='conformal'); or none, with level=None; or use format='tf_saved_model'."
            )
        super()._export(filepath, format, **options)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "likelihood": keras.saving.serialize_keras_object(self.loss),
            "num_samples": self._num_samples,
            "level": self._level,
            "seed": self._seed,
        }
