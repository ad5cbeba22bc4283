"""The Bayesian LSTM."""

from typing import Any

from keras import ops

from symbnn_core import checks
from tfp_symbnn._backend.tensors import Tensor
from tfp_symbnn._layers.priors import Prior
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
    as in the stock layer.
    """

    _gates = 4
    _states = 2

    def __init__(
        self,
        units: int,
        activation: Any = "tanh",
        recurrent_activation: Any = "sigmoid",
        *,
        num_data: int,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        recurrent_initializer: Any = "orthogonal",
        bias_initializer: Any = "zeros",
        unit_forget_bias: bool = True,
        dropout: float = 0.0,
        recurrent_dropout: float = 0.0,
        return_sequences: bool = False,
        return_state: bool = False,
        go_backwards: bool = False,
        unroll: bool = False,
        prior: float | Prior = 1.0,
        fixed_mask: Any = None,
        fixed_value: Any = 0.0,
        kl_weight: float = 1.0,
        seed: int | None = None,
        initial_stddev: float = 0.01,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            units,
            activation=activation,
            recurrent_activation=recurrent_activation,
            num_data=num_data,
            use_bias=use_bias,
            kernel_initializer=kernel_initializer,
            recurrent_initializer=recurrent_initializer,
            bias_initializer=bias_initializer,
            dropout=dropout,
            recurrent_dropout=recurrent_dropout,
            return_sequences=return_sequences,
            return_state=return_state,
            go_backwards=go_backwards,
            unroll=unroll,
            prior=prior,
            fixed_mask=fixed_mask,
            fixed_value=fixed_value,
            kl_weight=kl_weight,
            seed=seed,
            initial_stddev=initial_stddev,
            **kwargs,
        )
        self.unit_forget_bias = checks.boolean("unit_forget_bias", unit_forget_bias)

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

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"unit_forget_bias": self.unit_forget_bias}
