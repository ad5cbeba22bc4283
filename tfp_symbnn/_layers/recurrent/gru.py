"""The Bayesian GRU."""

from typing import Any

from keras import ops

from symbnn_core import checks
from tfp_symbnn._backend.tensors import Tensor
from tfp_symbnn._layers.priors import Prior
from tfp_symbnn._layers.recurrent.base import BayesianRecurrent
from tfp_symbnn._serialization import register


@register
class BayesianGRU(BayesianRecurrent):
    """`keras.layers.GRU` with an independent Gaussian over every free weight and bias.

    It is used like `BayesianLSTM`. The kernel has the shape (inputs + units, 3 · units). With
    `reset_after` the bias has the shape (2, 3 · units), as in the stock layer.
    """

    _gates = 3
    _states = 1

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
        reset_after: bool = True,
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
        self.reset_after = checks.boolean("reset_after", reset_after)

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

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"reset_after": self.reset_after}
