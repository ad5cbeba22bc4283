"""The Bayesian LSTM."""

from keras import ops

from tfp_symbnn._backend.tensors import Tensor
from tfp_symbnn._layers.recurrent.base import BayesianRecurrent
from tfp_symbnn._serialization import register


@register
class BayesianLSTM(BayesianRecurrent):
    """`keras.layers.LSTM` with an independent Gaussian over every free weight and bias.

    One draw of the weights serves every step of a call (Fortunato et al., 2017, "Bayesian Recurrent
    Neural Networks"). It takes (batch, steps, inputs), an `initial_state` and a padding mask as the
    stock layer does, and works inside `keras.layers.Bidirectional`. It cannot be `stateful`.

    The kernel is Keras's `kernel` stacked on its `recurrent_kernel`, so that it and a `fixed_mask`
    have the shape (inputs + units, 4 · units). Dropout has one pattern for all steps and gates.

    `num_data`, and `prior` and what follows it, are as in `BayesianDense`. The other arguments are
    as in the stock layer, `unit_forget_bias` among them.
    """

    _gates = 4
    _states = 2
    _switch = "unit_forget_bias"

    def _initial_bias(self, shape: tuple[int, ...], dtype: str) -> Tensor:
        gates = ops.split(super()._initial_bias(shape, dtype), 4)
        if self.unit_forget_bias:
            gates[1] = ops.ones_like(gates[1])
        return ops.concatenate(gates, axis=0)

    def _step(
        self,
        projected: Tensor,
        states: list[Tensor],
        visible: Tensor,
        kernel: Tensor,
        bias: Tensor | None,
    ) -> list[Tensor]:
        write, forget, candidate, read = ops.split(projected + visible @ kernel, 4, axis=1)
        gate = self.recurrent_activation
        memory = gate(forget) * states[1] + gate(write) * self.activation(candidate)
        return [gate(read) * self.activation(memory), memory]
