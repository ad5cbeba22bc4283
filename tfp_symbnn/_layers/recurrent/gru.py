"""The Bayesian GRU."""

from keras import ops

from tfp_symbnn._backend.tensors import Tensor
from tfp_symbnn._layers.recurrent.base import BayesianRecurrent
from tfp_symbnn._serialization import register


@register
class BayesianGRU(BayesianRecurrent):
    """`keras.layers.GRU` with an independent Gaussian over every free weight and bias.

    It is used like `BayesianLSTM`. The kernel has the shape (inputs + units, 3 · units). With
    `reset_after`, which is the default, the bias has the shape (2, 3 · units), as in Keras.
    """

    _gates = 3
    _states = 1
    _switch = "reset_after"

    def _bias_shape(self) -> tuple[int, ...]:
        return (2, 3 * self.units) if self.reset_after else (3 * self.units,)

    def _step(
        self,
        projected: Tensor,
        states: list[Tensor],
        visible: Tensor,
        kernel: Tensor,
        bias: Tensor | None,
    ) -> list[Tensor]:
        split = 2 * self.units
        inner = visible @ (kernel if self.reset_after else kernel[:, :split])
        if bias is not None:
            inner += bias
        gates = ops.split(projected[:, :split] + inner[:, :split], 2, axis=1)
        keep, reset = map(self.recurrent_activation, gates)
        if self.reset_after:
            recalled = reset * inner[:, split:]
        else:
            recalled = (reset * visible) @ kernel[:, split:]
        return [keep * states[0] + (1 - keep) * self.activation(projected[:, split:] + recalled)]
