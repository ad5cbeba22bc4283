"""Bayesian recurrent layers, with one draw of the weights for a whole sequence."""

from collections.abc import Callable
from typing import Any, ClassVar

import keras
from keras import ops

from symbnn_core import checks
from tfp_symbnn._backend import random
from tfp_symbnn._backend.tensors import Tensor
from tfp_symbnn._layers import scope
from tfp_symbnn._layers.base import BayesianLayer, look_up
from tfp_symbnn._layers.priors import Prior

LOOP = ("return_sequences", "return_state", "go_backwards", "unroll", "zero_output_for_mask")

_BACKWARD_SALT = 2**20
_Step = Callable[[Tensor, list[Tensor]], list[Tensor]]


class _Cell(keras.Layer):
    """Lets Keras's own loop run a step whose weights are tensors."""

    def __init__(self, step: _Step, state_size: list[int], dtype: str) -> None:
        super().__init__(dtype=dtype, name="cell")
        self._step = step
        self.state_size = state_size
        self.built = True

    def call(self, inputs: Tensor, states: Any) -> tuple[Tensor, list[Tensor]]:
        states = self._step(inputs, keras.tree.flatten(states))
        return states[0], states


class BayesianRecurrent(BayesianLayer):
    """Base of the recurrent layers. `BayesianLSTM` documents the arguments."""

    _gates: ClassVar[int]
    _states: ClassVar[int]
    _switch: ClassVar[str]  # The one argument, true by default, that only this kind of layer has.
    stateful = False  # `Bidirectional` asks.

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
        zero_output_for_mask: bool = False,
        supports_masking: bool = True,
        stateful: bool = False,
        **kwargs: Any,
    ) -> None:
        is_on = checks.boolean(self._switch, kwargs.pop(self._switch, True))
        super().__init__(
            activation=activation,
            num_data=num_data,
            prior=prior,
            fixed_mask=fixed_mask,
            fixed_value=fixed_value,
            kl_weight=kl_weight,
            seed=seed,
            use_bias=use_bias,
            kernel_initializer=kernel_initializer,
            bias_initializer=bias_initializer,
            initial_stddev=initial_stddev,
            **kwargs,
        )
        setattr(self, self._switch, is_on)
        if stateful:
            remedy = "pass the last `return_state` as the next `initial_state`"
            checks.refuse("stateful", f"False, as each draw has a state of its own: {remedy}", True)
        self.units = checks.positive_int("units", units)
        self.recurrent_activation = look_up(
            keras.activations.get, "recurrent_activation", recurrent_activation
        )
        self._initializers["recurrent_initializer"] = look_up(
            keras.initializers.get, "recurrent_initializer", recurrent_initializer
        )
        self.dropout = dropout and checks.fraction("dropout", dropout)
        self.recurrent_dropout = recurrent_dropout and checks.fraction(
            "recurrent_dropout", recurrent_dropout
        )
        self.return_sequences = checks.boolean("return_sequences", return_sequences)
        self.return_state = checks.boolean("return_state", return_state)
        self.go_backwards = checks.boolean("go_backwards", go_backwards)
        self.unroll = checks.boolean("unroll", unroll)
        self.zero_output_for_mask = checks.boolean("zero_output_for_mask", zero_output_for_mask)
        self.supports_masking = supports_masking
        self.input_spec = keras.InputSpec(ndim=3)

    def build(self, sequences_shape: tuple[Any, ...], initial_state_shape: Any = None) -> None:
        inputs, width = sequences_shape[-1], self._gates * self.units
        if inputs is None:
            checks.refuse("sequences_shape", "known in its last axis", sequences_shape)

        def stacked(shape: Any, dtype: str) -> Tensor:
            top = self._seeded("kernel_initializer", 0)((inputs, width), dtype=dtype)
            bottom = self._seeded("recurrent_initializer", 2)((self.units, width), dtype=dtype)
            return ops.concatenate([top, bottom], axis=0)

        shapes = (inputs + self.units, width), self._bias_shape()
        self._add_weights(*shapes, (stacked, self._initial_bias))
        self.input_spec = keras.InputSpec(ndim=3, axes={-1: inputs})

    def _bias_shape(self) -> tuple[int, ...]:
        return (self._gates * self.units,)

    def _initial_bias(self, shape: tuple[int, ...], dtype: str) -> Tensor:
        return self._seeded("bias_initializer", 1)(shape, dtype=dtype)

    # `Bidirectional` gives both directions one seed, so these two part them.
    def _seeded(self, name: str, position: int) -> Any:
        return super()._seeded(name, position + 3 * self.go_backwards)

    def _next_seed(self, salt: int = 0) -> Tensor:
        return super()._next_seed(salt + _BACKWARD_SALT * self.go_backwards)

    def compute_output_shape(
        self, sequences_shape: tuple[Any, ...], initial_state_shape: Any = None
    ) -> tuple[Any, ...]:
        state = (sequences_shape[0], self.units)
        outputs = (*sequences_shape[:2], self.units) if self.return_sequences else state
        return (outputs, *[state] * self._states) if self.return_state else outputs

    def compute_mask(self, _: Any, mask: Any) -> Any:
        mask = keras.tree.flatten(mask)[0] if self.return_sequences else None
        return [mask, *[None] * self._states] if self.return_state else mask

    def _step(
        self,
        projected: Tensor,
        states: list[Tensor],
        visible: Tensor,
        kernel: Tensor,
        bias: Tensor | None,
    ) -> list[Tensor]:
        """Returns the next states, the output first.

        Args:
            projected: This step's inputs after their kernel and bias, (rows, gates · units).
            states: The states so far.
            visible: The first of them after dropout.
            kernel: The recurrent kernel.
            bias: The recurrent bias, which only a GRU with `reset_after` has.
        """
        raise NotImplementedError

    def _kept(self, rate: float, shape: list[Any]) -> Tensor:
        """Returns dropout's factors."""
        uniform = random.uniform(shape, self._next_seed())
        return ops.cast(uniform >= rate, self.compute_dtype) / (1 - rate)

    def _apply(
        self,
        kernel: Tensor,
        bias: Tensor | None,
        inputs: Tensor,
        initial_state: Any = None,
        mask: Tensor | None = None,
        training: bool | None = False,
    ) -> Any:
        rows, width, kept = ops.shape(inputs)[0], kernel.shape[0] - self.units, None
        if training and self.dropout:
            inputs = inputs * self._kept(self.dropout, [rows, 1, width])
        if training and self.recurrent_dropout:
            kept = self._kept(self.recurrent_dropout, [rows, self.units])
        kernel = ops.cast(kernel, self.compute_dtype)
        projected, recurrent = inputs @ kernel[:width], kernel[width:]
        recurrent_bias = None
        if bias is not None:
            bias = ops.cast(bias, self.compute_dtype)
            if len(bias.shape) == 2:
                bias, recurrent_bias = ops.unstack(bias)
            projected += bias

        def step(projected: Tensor, states: list[Tensor]) -> list[Tensor]:
            visible = states[0] if kept is None else states[0] * kept
            return self._step(projected, states, visible, recurrent, recurrent_bias)

        loop = keras.layers.RNN(
            _Cell(step, [self.units] * self._states, self.compute_dtype),
            dtype=self.compute_dtype,
            name="loop",
            **{name: getattr(self, name) for name in LOOP},
        )
        return loop.call(projected, initial_state=initial_state, mask=mask)

    def call(  # type: ignore[override]
        self,
        sequences: Tensor,
        initial_state: Any = None,
        mask: Tensor | None = None,
        training: bool | None = False,
    ) -> Any:
        run = scope.planned(self) or self._draw_and_apply
        sequences = ops.cast(sequences, self.compute_dtype)
        return run(sequences, initial_state=initial_state, mask=mask, training=training)

    def get_config(self) -> dict[str, Any]:
        names = ("units", "dropout", "recurrent_dropout", "supports_masking", self._switch, *LOOP)
        return (
            super().get_config()
            | {name: getattr(self, name) for name in names}
            | {"recurrent_activation": keras.activations.serialize(self.recurrent_activation)}
        )
