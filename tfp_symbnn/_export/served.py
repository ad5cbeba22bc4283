"""The base of the models that serve a posterior."""

from typing import Any

import keras
import numpy as np
from keras import ops

from symbnn_core import checks
from tfp_symbnn._backend import compiling
from tfp_symbnn._backend.tensors import Tensor
from tfp_symbnn._export import portable
from tfp_symbnn._posteriors.mean_field import as_posterior
from tfp_symbnn._wrapper import Wrapper, full_precision

_STAND_IN_LENGTH = 32  # For an axis of unknown length; enough for most convolutions to fit.


class Served(Wrapper):
    """A model that summarises the same draws of `self.model` at every call, in any format."""

    def __init__(self, model: keras.Layer, **kwargs: Any) -> None:
        super().__init__(model, **full_precision(kwargs))

    def build(self, input_shape: Any) -> None:
        """There are no weights to make, and Keras's own `build` would trace every draw."""

    def _fixed_draws(self, inputs: Any, count: int, seed: int) -> tuple[Any, list[Tensor]]:
        """Returns the outputs for a stand-in row, and each flattened output's draws."""
        with compiling.eagerly():  # With a constant seed, the graph holds the noise and no loop.
            row, fixed = (
                keras.tree.map_structure(_stand_in_row, inputs),
                ops.convert_to_tensor(seed),
            )
            if not self.model.built:
                self.model(row, training=False)
            probe = as_posterior(self.model)._probe(row)
        return probe.outputs, as_posterior(self.model)._draw_outputs(inputs, probe, count, fixed)

    def _export(self, filepath: Any, format: str, **options: Any) -> None:
        if options["input_signature"] is None:
            expected = "given, since the posterior has not been called and has no keras.Input"
            checks.refuse("input_signature", expected, None)
        export = portable.export if format in portable.FORMATS else keras.Model.export
        export(self, filepath, format, **options)


def _stand_in_row(inputs: Tensor) -> Tensor:
    """Returns a row of ones, since zeros are often padding."""
    ones = np.ones([1, *(size or _STAND_IN_LENGTH for size in inputs.shape[1:])], int)
    return (
        ops.convert_to_tensor(ones.astype(str))
        if inputs.dtype == "string"
        else ops.cast(ones, inputs.dtype)
    )
