"""A posterior's summaries as a Keras model, for serving."""

from typing import Any

import keras
import numpy as np
from keras import ops

from symbnn_core import checks
from tfp_symbnn._backend import compiling, random
from tfp_symbnn._backend.tensors import Tensor
from tfp_symbnn._export import portable
from tfp_symbnn._objective import stock_losses
from tfp_symbnn._objective.count_likelihoods import CountLikelihood
from tfp_symbnn._posteriors.interface import check_posterior
from tfp_symbnn._posteriors.mean_field import as_posterior, warn_if_certain
from tfp_symbnn._prediction import batching, quantiles, summaries
from tfp_symbnn._prediction.calibrated import calibrations_of, draws_for
from tfp_symbnn._serialization import register
from tfp_symbnn._wrapper import Wrapper, full_precision

_STAND_IN_LENGTH = 32  # For an axis of unknown length; enough for most convolutions to fit.


@register
class Predictive(Wrapper):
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
        super().__init__(posterior, **full_precision(kwargs))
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

    def build(self, input_shape: Any) -> None:
        """There are no weights to make, and Keras's own `build` would trace every draw."""

    def call(self, inputs: Any) -> dict[str, Tensor]:
        num_samples, seed = draws_for(self.model, self._num_samples, self._seed)
        with compiling.eagerly():  # With a constant seed, the graph holds the noise and no loop.
            row, seed = keras.tree.map_structure(_stand_in_row, inputs), ops.convert_to_tensor(seed)
            if not self.model.built:
                self.model(row, training=False)
            probe = as_posterior(self.model)._probe(row)
            losses = batching.losses_for(self.model, self.loss, probe.outputs, stacklevel=1)
        summarisers = [
            summaries.summariser(loss, self._level, calibration, quantiles.PORTABLE)
            for loss, calibration in zip(
                losses, calibrations_of(self.model, len(losses)), strict=True
            )
        ]
        draws = as_posterior(self.model)._draw_outputs(inputs, probe, num_samples, seed)
        each = batching.apply_each(summarisers, draws, [None] * len(draws))
        results: summaries.Summary = {}
        for prefix, summary in zip(self._prefixes(probe.outputs), each, strict=True):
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
        if options["input_signature"] is None:
            expected = "given, since the posterior has not been called and has no keras.Input"
            checks.refuse("input_signature", expected, None)
        if format not in portable.FORMATS:
            keras.Model.export(self, filepath, format, **options)
            return
        counts = [
            loss
            for loss in keras.tree.flatten(self.loss)
            if isinstance(stock_losses.as_likelihood(loss), CountLikelihood)
        ]
        is_conformal = calibrations_of(self.model, 1)[0].scores is not None
        if counts and self._level is not None and not is_conformal:
            raise ValueError(
                f"`format` {format!r} has no incomplete gamma or beta function, which the interval "
                "of a count needs. Export a conformal one, from calibrate(..., "
                "method='conformal'); or none, with level=None; or use format='tf_saved_model'."
            )
        portable.export(self, filepath, format, **options)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "likelihood": keras.saving.serialize_keras_object(self.loss),
            "num_samples": self._num_samples,
            "level": self._level,
            "seed": self._seed,
        }


def _stand_in_row(inputs: Tensor) -> Tensor:
    """Returns a row of ones, since zeros are often padding."""
    ones = np.ones([1, *(size or _STAND_IN_LENGTH for size in inputs.shape[1:])], int)
    return (
        ops.convert_to_tensor(ones.astype(str))
        if inputs.dtype == "string"
        else ops.cast(ones, inputs.dtype)
    )
