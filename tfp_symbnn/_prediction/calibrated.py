"""A posterior together with what held-out rows taught about it."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from tfp_symbnn._backend import random
from tfp_symbnn._backend.tensors import Tensor
from tfp_symbnn._export.served import Served
from tfp_symbnn._objective.likelihoods import has_distribution_of
from tfp_symbnn._objective.point_prediction import with_target_axis
from tfp_symbnn._objective.stock_losses import as_likelihood, loss_name, takes_logits
from tfp_symbnn._posteriors.interface import Posterior, Probe
from tfp_symbnn._posteriors.mean_field import as_posterior
from tfp_symbnn._prediction.summaries import Calibration, mixture_of
from tfp_symbnn._prediction.target_mixtures import SCALABLE
from tfp_symbnn._serialization import decode_array, encode_array, register

_DRAWS, _SEED = 100, 0  # Those that `predict` takes by default.
_SMALLEST_PROBABILITY = 1e-37


@register
class Calibrated(Served, Posterior):
    """What `calibrate` returns. The draws are those of `model`; only their summaries change.

    Calling it gives the calibrated prediction in the form of the network's own outputs: the
    classes' probabilities or their logits, or the mean and then any predicted spread.

    Args:
        model: The posterior, whose weights this shares.
        losses: The likelihood of each flattened output.
        calibrations: What was learned for each.
        draws: The number and the seed of the draws that conformal scores were taken with.
        **kwargs: Arguments of `keras.Model`.
    """

    def __init__(
        self,
        model: keras.Layer,
        losses: Sequence[Any],
        calibrations: Sequence[Calibration],
        draws: Sequence[int] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(model, **kwargs)
        self.loss = losses[0] if len(losses) == 1 else list(losses)
        # Keras and TensorFlow would rebuild a list or a tuple, to look in it for weights.
        self._learned = _Learned(list(calibrations), None if draws is None else tuple(draws))

    @property
    def temperature(self) -> float | list[float]:
        """The fitted temperature, or one for each output. Above 1, the model was too sure."""
        values = [each.temperature or 1.0 for each in self._learned.calibrations]
        return values[0] if len(values) == 1 else values

    def call(self, inputs: Any) -> Any:
        outputs, draws = self._fixed_draws(inputs, *draws_for(self, _DRAWS, _SEED))
        each = zip(draws, keras.tree.flatten(self.loss), self._learned.calibrations, strict=True)
        found = []
        for own, loss, calibration in each:
            output = _as_output(with_target_axis(own), loss, calibration.temperature)
            found.append(output[:, 0] if len(own.shape) == 2 else output)
        return keras.tree.pack_sequence_as(outputs, found)

    def _probe(self, row: Any) -> Probe:
        return as_posterior(self.model)._probe(row)

    def _draw_outputs(self, inputs: Any, probe: Probe, count: int, seed: Tensor) -> list[Tensor]:
        return as_posterior(self.model)._draw_outputs(inputs, probe, count, seed)

    def _call_draw(self, inputs: Any, seed: Tensor) -> Any:
        return as_posterior(self.model)._call_draw(inputs, seed)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "losses": keras.saving.serialize_keras_object(keras.tree.flatten(self.loss)),
            "calibrations": [
                [temperature, None if scores is None else encode_array(scores)]
                for temperature, scores, _ in self._learned.calibrations
            ],
            "draws": self._learned.draws and list(self._learned.draws),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Calibrated":
        calibrations = [
            Calibration(temperature, scores and decode_array(scores))
            for temperature, scores in config["calibrations"]
        ]
        losses = keras.saving.deserialize_keras_object(config["losses"])
        return super().from_config(config | {"losses": losses, "calibrations": calibrations})


def _as_output(draws: Tensor, loss: Any, temperature: float | None) -> Tensor:
    """Returns the one output that stands for the draws' calibrated mixture."""
    if as_likelihood(loss) is None:
        chances = mixture_of(loss, draws, temperature).split.mean
        if not takes_logits(loss):
            return chances
        logits, others = (
            ops.log(ops.maximum(p, _SMALLEST_PROBABILITY)) for p in (chances, 1 - chances)
        )
        return logits - others if loss_name(loss).startswith("binary") else logits
    if not has_distribution_of(loss, *SCALABLE) or loss._noise != "predicted":
        return ops.mean(draws, axis=0)
    locations, scales = loss._location_and_noise(draws)
    mean = ops.mean(locations, axis=0)
    variance = ops.mean(ops.square(scales) + ops.square(locations - mean), axis=0)
    spread = (temperature or 1.0) * ops.sqrt(variance)
    # The inverse of the softplus, log(exp(s) − 1), in a form that keeps its digits at both ends.
    raw = spread + ops.log(ops.tanh(spread / 2) * (1 + ops.exp(-spread)))
    return ops.concatenate([mean, raw], axis=-1)


@dataclasses.dataclass
class _Learned:
    calibrations: list[Calibration]
    draws: tuple[int, ...] | None


def calibrations_of(model: keras.Layer, outputs: int) -> list[Calibration]:
    """Returns the calibration of each of any posterior's outputs."""
    found = [Calibration()] * outputs
    if isinstance(model, Calibrated):
        found, model = model._learned.calibrations, model.model
    smooths = isinstance(model, Posterior) and model._has_far_draws
    return [own._replace(smooths=smooths) for own in found]


def draws_for(model: keras.Layer, num_samples: int, seed: int | None) -> tuple[int, int]:
    """Returns how many draws to make, and the seed for `_draw_outputs`.

    A conformal posterior keeps its own, since its guarantee holds for the very function that
    scored the held-out rows.
    """
    if isinstance(model, Calibrated) and model._learned.draws is not None:
        num_samples, seed = model._learned.draws
    return num_samples, random.spawn_seeds(seed, 1)[0]
