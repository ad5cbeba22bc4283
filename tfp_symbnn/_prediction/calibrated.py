"""A posterior together with what held-out rows taught about it."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tfp_symbnn._backend import random
from tfp_symbnn._posteriors.interface import Posterior, Probe
from tfp_symbnn._posteriors.mean_field import as_posterior
from tfp_symbnn._prediction.summaries import UNCALIBRATED, Calibration
from tfp_symbnn._serialization import decode_array, encode_array, register
from tfp_symbnn._wrapper import Wrapper


@register
class Calibrated(Wrapper, Posterior):
    """What `calibrate` returns. The draws are those of `model`; only their summaries change.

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
        return self.model(inputs, training=False)

    def _probe(self, row: Any) -> Probe:
        return as_posterior(self.model)._probe(row)

    def _draw_outputs(
        self, inputs: Any, probe: Probe, count: int, seed: tf.Tensor
    ) -> list[tf.Tensor]:
        return as_posterior(self.model)._draw_outputs(inputs, probe, count, seed)

    def _call_draw(self, inputs: Any, seed: tf.Tensor) -> Any:
        return as_posterior(self.model)._call_draw(inputs, seed)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "losses": keras.saving.serialize_keras_object(keras.tree.flatten(self.loss)),
            "calibrations": [
                [temperature, None if scores is None else encode_array(scores)]
                for temperature, scores in self._learned.calibrations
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


@dataclasses.dataclass
class _Learned:
    calibrations: list[Calibration]
    draws: tuple[int, ...] | None


def calibrations_of(model: keras.Layer, outputs: int) -> list[Calibration]:
    """Returns the calibration of each of any posterior's outputs."""
    return (
        model._learned.calibrations if isinstance(model, Calibrated) else [UNCALIBRATED] * outputs
    )


def draws_for(model: keras.Layer, num_samples: int, seed: int | None) -> tuple[int, int]:
    """Returns how many draws to make, and the seed for `_draw_outputs`.

    A conformal posterior keeps its own, since its guarantee holds for the very function that
    scored the held-out rows.
    """
    if isinstance(model, Calibrated) and model._learned.draws is not None:
        num_samples, seed = model._learned.draws
    return num_samples, random.spawn_seeds(seed, 1)[0]
