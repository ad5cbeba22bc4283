"""The multilayer perceptron builder, which hands out the masks and owns the shared c."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

from symbnn_core import checks
from tfp_symbnn._backend import adam, random
from tfp_symbnn._backend.tensors import Tensor, read
from tfp_symbnn._layers.dense import BayesianDense
from tfp_symbnn._layers.priors import Prior
from tfp_symbnn._serialization import register, unversioned, versioned
from tfp_symbnn._symmetry.counting import warn_if_symmetric
from tfp_symbnn._symmetry.masks import build_masks, check_sizes

_NARROWEST_TO_MASK = 50  # The width in the Energy experiment.


@register
class MLP(keras.Model):
    """A stack of layers whose fixed values may all be multiplied by one learned scalar, c.

    It is not a `Sequential`, which Keras clones layer by layer: each would get a c of its own.
    """

    def __init__(
        self, layers: Sequence[keras.Layer], input_width: int, scale: float | None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self._stack = list(layers)
        self._input_width = input_width
        self._initial_scale = scale
        self.supports_masking = True
        if scale is not None:
            start = keras.initializers.Constant(scale)
            c = self._scale = self.add_weight((), start, autocast=False, name="scale")
            for layer in self._stack:
                if isinstance(layer, BayesianDense):
                    layer._scale = lambda: read(c)
        self.build((None, input_width))

    def build(self, input_shape: tuple[Any, ...]) -> None:
        for layer in self._stack:
            if not layer.built:
                layer.build(input_shape)
            input_shape = layer.compute_output_shape(input_shape)

    def compute_output_shape(self, input_shape: tuple[Any, ...]) -> tuple[Any, ...]:
        return self._stack[-1].compute_output_shape(input_shape)

    def call(self, inputs: Tensor, training: bool | None = None) -> Tensor:
        for layer in self._stack:
            inputs = layer(inputs, training=training)
        return inputs

    def train_step(self, data: Any) -> dict[str, Tensor]:
        with adam.fused_updates(self.optimizer):
            return super().train_step(data)

    def get_config(self) -> dict[str, Any]:
        layers = [keras.saving.serialize_keras_object(layer) for layer in self._stack]
        config = {"layers": layers, "input_width": self._input_width, "scale": self._initial_scale}
        return versioned(keras.Layer.get_config(self) | config)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "MLP":
        config = unversioned(config)
        config["layers"] = [keras.saving.deserialize_keras_object(c) for c in config["layers"]]
        return cls(**config)


def mlp(
    sizes: Sequence[int],
    *,
    num_data: int,
    activation: Any,
    scheme: str | None = None,
    fixed: str | keras.Model = "signs",
    scale: float | None = None,
    learn_scale: bool = True,
    output_activation: Any = None,
    dropout: float = 0.0,
    prior: float | Prior = 1.0,
    kl_weight: float = 1.0,
    seed: int | None = None,
    kernel_initializer: Any = "glorot_uniform",
    initial_stddev: float = 0.01,
    estimator: str = "weights",
    name: str | None = None,
) -> keras.Model:
    """Returns a built model of `BayesianDense` layers, with any symmetry-breaking masks.

    Args:
        sizes: Widths from input to output.
        num_data: Size of the training set.
        activation: Activation of the hidden layers.
        scheme: Which entries are fixed. See `symmetry_masks`. The default is "heavy" for two or
            more hidden layers of at least 50 units, where masks were measured to help, or when
            `fixed`, `scale` or `learn_scale` asks for masks; and else "none". Prefer "none" for
            `mcmc`.
        fixed: Their values. "signs" is ±c, with signs drawn once and one c for the whole network.
            "zero" prunes them. A trained model with kernels of the same shapes lends its values.
        scale: c, or its starting value. The default is 1 / √(widest input of a kernel), the size
            of an ordinary initial weight.
        learn_scale: Whether c is learned with the ELBO.
        output_activation: Activation of the last layer.
        dropout: Dropout rate after each hidden layer.
        prior: As in `BayesianDense`.
        kl_weight: As in `BayesianDense`.
        seed: Seed of the random places, the signs, the initial means and the draws.
        kernel_initializer: As in `BayesianDense`.
        initial_stddev: As in `BayesianDense`.
        estimator: As in `BayesianDense`.
        name: Name of the model.

    Warns:
        SymmetryWarning: The masks that were asked for leave neurons interchangeable.
    """
    sizes = check_sizes(sizes)
    is_asked = scheme is not None or fixed != "signs" or scale is not None or not learn_scale
    if scheme is None:
        is_wide_and_deep = len(sizes) > 3 and min(sizes[1:-1]) >= _NARROWEST_TO_MASK
        scheme = "heavy" if is_asked or is_wide_and_deep else "none"
    scale = max(sizes[:-1]) ** -0.5 if scale is None else checks.positive("scale", scale)
    checks.boolean("learn_scale", learn_scale)
    if dropout:
        checks.fraction("dropout", dropout)
    seeds = iter(random.spawn_seeds(checks.optional_seed(seed), 2 * len(sizes)))
    masks = build_masks(sizes, scheme, next(seeds))
    values = _fixed_values(fixed, [mask.shape for mask in masks], next(seeds))
    has_scale = fixed == "signs" and any(mask.any() for mask in masks)
    if has_scale and not learn_scale:
        values = [scale * signs for signs in values]

    layers: list[keras.Layer] = []
    for depth, (mask, value) in enumerate(zip(masks, values, strict=True), start=1):
        is_hidden = depth < len(masks)
        layers.append(
            BayesianDense(
                sizes[depth],
                activation if is_hidden else output_activation,
                num_data=num_data,
                prior=prior,
                fixed_mask=mask if mask.any() else None,
                fixed_value=np.where(mask, value, 0) if mask.any() else 0.0,
                kl_weight=kl_weight,
                seed=next(seeds),
                kernel_initializer=kernel_initializer,
                initial_stddev=initial_stddev,
                estimator=estimator,
            )
        )
        if is_hidden and dropout:
            layers.append(keras.layers.Dropout(dropout, seed=next(seeds)))
    if is_asked:
        warn_if_symmetric(list(zip(masks, values, strict=True)), scheme, stacklevel=2)
    return MLP(layers, sizes[0], scale if has_scale and learn_scale else None, name=name)


def _fixed_values(fixed: Any, shapes: list[tuple[int, ...]], seed: int) -> list[np.ndarray]:
    if isinstance(fixed, keras.Model):
        kernels = [weight.numpy() for weight in fixed.weights if weight.name == "kernel"]
        if (found := [kernel.shape for kernel in kernels]) != shapes:
            raise ValueError(
                f"`fixed` must be a model with Dense kernels of shapes {shapes}. "
                f"Received: fixed={fixed.name} with kernels of shapes {found}"
            )
        return kernels
    if not isinstance(fixed, str) or fixed not in ("signs", "zero"):
        checks.refuse("fixed", "'signs', 'zero' or a trained keras.Model", fixed)
    rng = np.random.default_rng(seed)
    return [rng.choice([-1.0, 1.0] if fixed == "signs" else [0.0], shape) for shape in shapes]
