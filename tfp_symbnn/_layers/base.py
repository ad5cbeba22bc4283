"""What the Bayesian layers share: weights, masks, the KL and the draw."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import keras
import numpy as np
from keras import ops

from symbnn_core import checks
from tfp_symbnn._backend import compiling, random, replicas
from tfp_symbnn._backend.tensors import Tensor, read, unsaved_variable
from tfp_symbnn._layers import scope
from tfp_symbnn._layers.priors import FixedGaussian, MeanField, Prior, as_prior
from tfp_symbnn._serialization import decode_array, encode_array, unversioned, versioned


class Gaussians(NamedTuple):
    """A layer's Gaussians. A fixed entry has its value as mean, and a standard deviation of 0."""

    kernel_mean: Tensor
    kernel_stddev: Tensor
    bias_mean: Tensor | None
    bias_stddev: Tensor | None


def masked(q: MeanField, values: Tensor | None) -> tuple[Tensor, Tensor]:
    """Returns a kernel's means and σ, with `values` and 0 at its fixed entries."""
    return (q.mean, q.stddev) if q.free is None else (q.mean * q.free + values, q.stddev * q.free)


class KLPenalty(keras.regularizers.Regularizer):
    """A layer's KL as a weight regulariser, which Keras counts once however often it is called.

    Attributes:
        shares: What multiplies the KL in the loss, and in the logs. Compiled steps read it.
    """

    def __init__(self, layer: "BayesianLayer") -> None:
        self.layer, self._warmup = layer, 1.0
        # Not a Keras weight: a model saved in mid warm-up must not stay tempered.
        self.shares = unsaved_variable(self._shares(), keras.config.floatx())

    def _shares(self) -> list[float]:
        return [self._warmup * self.layer.kl_weight / self.layer.num_data, 1 / self.layer.num_data]

    def refresh(self, warmup: float | None = None) -> None:
        """Follows the layer's `kl_weight` and `num_data`, and any new stage of the warm-up."""
        self._warmup = self._warmup if warmup is None else warmup
        self.shares.assign(self._shares())

    def __call__(self, _: Tensor) -> Tensor:
        if scope.kl_is_counted.get():
            return ops.zeros((), keras.config.floatx())
        return self.layer._kl() * self.shares[0]


def bayesian_layers(model: keras.Layer) -> list["BayesianLayer"]:
    """Returns the built Bayesian layers anywhere inside `model`, each once."""
    return [w.regularizer.layer for w in model.weights if isinstance(w.regularizer, KLPenalty)]


def set_kl(model: keras.Layer, *, weight: float | None = None, num_data: int | None = None) -> None:
    """Changes `kl_weight`, `num_data` or both in every Bayesian layer of a built model.

    It holds from the next step on, with no new `compile`, and is saved in a `.keras` file. The
    logged `kl` and `elbo` follow `num_data`, and never include the weight.

    Args:
        model: A layer, a model, or one of an `Ensemble`'s `members`, whose weights may differ.
        weight: The KL's weight in the loss.
        num_data: Size of the training set, which all the layers that train together must share.
    """
    if not isinstance(model, keras.Layer) or not (layers := bayesian_layers(model)):
        checks.refuse("model", "a built model with Bayesian layers", model)
    weight = None if weight is None else checks.non_negative("weight", weight)
    num_data = None if num_data is None else checks.positive_int("num_data", num_data)
    for layer in layers:
        layer.kl_weight = layer.kl_weight if weight is None else weight
        layer.num_data = num_data or layer.num_data


class BayesianLayer(keras.Layer):
    """Base of the Bayesian layers. `BayesianDense` documents the arguments.

    Each has one kernel and at most one bias, and `_apply` runs it with any given pair.
    """

    def __init__(
        self,
        *,
        activation: Any,
        num_data: int,
        prior: float | Prior,
        fixed_mask: Any,
        fixed_value: Any,
        kl_weight: float,
        seed: int | None,
        use_bias: bool,
        kernel_initializer: Any,
        bias_initializer: Any,
        initial_stddev: float,
        **kwargs: Any,
    ) -> None:
        super().__init__(**_without_point_arguments(kwargs))
        self.activation = look_up(keras.activations.get, "activation", activation)
        self.num_data = checks.positive_int("num_data", num_data)
        self.kl_weight = checks.non_negative("kl_weight", kl_weight)
        self.seed = checks.optional_seed(seed)
        self.use_bias = checks.boolean("use_bias", use_bias)
        self._prior = as_prior(prior)
        self._initial_stddev = checks.positive("initial_stddev", initial_stddev)
        self._initializers = {
            "kernel_initializer": kernel_initializer,
            "bias_initializer": bias_initializer,
        }
        for name, initializer in self._initializers.items():
            self._initializers[name] = look_up(keras.initializers.get, name, initializer)
        self._given_mask, self._given_value = _check_fixed(fixed_mask, fixed_value)
        self._seed_generator = keras.random.SeedGenerator(self.seed)
        # `mlp` sets this to read its shared c, which then multiplies the fixed values.
        self._scale: Callable[[], Tensor] | None = None

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name in ("kl_weight", "num_data") and hasattr(self, "_penalty"):
            self._penalty.refresh()

    def _add_weights(
        self,
        shape: tuple[int, ...],
        bias_shape: tuple[int, ...] | None = None,
        initializers: tuple[Any, Any] | None = None,
    ) -> None:
        """Creates the variables for a kernel of shape (..., inputs, outputs), and for the bias."""
        bias_shape = bias_shape or shape[-1:]
        kernel_start, bias_start = initializers or self._mean_initializers()
        add = functools.partial(self.add_weight, autocast=False)
        log_stddev = keras.initializers.Constant(math.log(self._initial_stddev))
        if self._given_mask is not None:
            mask = self._fit_to_kernel("fixed_mask", self._given_mask, shape)
            values = np.where(mask, self._fit_to_kernel("fixed_value", self._given_value, shape), 0)

        self._kernel_mean = add(shape, kernel_start, name="kernel_mean")
        self._kernel_log_stddev = add(shape, log_stddev, name="kernel_log_stddev")
        self._penalty = self._kernel_mean.regularizer = KLPenalty(self)
        if self.use_bias:
            self._bias_mean = add(bias_shape, bias_start, name="bias_mean")
            self._bias_log_stddev = add(bias_shape, log_stddev, name="bias_log_stddev")
        self._free: keras.Variable = None
        self._fixed_values: keras.Variable = None
        if self._given_mask is not None:
            # As weights, random places and signs come back with `load_weights` too.
            self._free = add(shape, _filled(~mask), trainable=False, name="free")
            self._fixed_values = add(shape, _filled(values), trainable=False, name="fixed_values")

    def _fit_to_kernel(self, name: str, array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        if array.shape not in ((), shape, shape[-2:]):
            whole = f", or the kernel's {shape}," if len(shape) > 2 else ""
            raise ValueError(
                f"`{name}` must have the shape (inputs, outputs) = {shape[-2:]}{whole} for layer "
                f"'{self.name}'. Received: {name} of shape {array.shape}"
            )
        return np.broadcast_to(array, shape)

    def _mean_initializers(self) -> tuple[Any, Any]:
        return self._seeded("kernel_initializer", 0), self._seeded("bias_initializer", 1)

    def _seeded(self, name: str, position: int) -> Any:
        """Returns the named initializer, seeded from this layer unless it has a seed."""
        initializer = self._initializers[name]
        config = initializer.get_config() if hasattr(initializer, "get_config") else {}
        if self.seed is None or config.get("seed", 0) is not None:
            return initializer
        seed = random.spawn_seeds(self.seed, position + 1)[position]
        return initializer.from_config(config | {"seed": seed})

    def posterior(self) -> Gaussians:
        """Returns `kernel_mean`, `kernel_stddev`, `bias_mean` and `bias_stddev` as tensors.

        A fixed entry has its value as mean and a standard deviation of 0. Without a bias, the last
        two are None.
        """
        if not self.built:
            raise ValueError(f"Layer '{self.name}' has no weights yet: build or call it first.")
        return self._gaussians(*self._mean_fields())

    def _gaussians(self, kernel: MeanField, bias: MeanField | None = None) -> Gaussians:
        mean, stddev = masked(kernel, None if kernel.free is None else self._scaled_values())
        return Gaussians(mean, stddev, bias and bias.mean, bias and bias.stddev)

    def _mean_fields(self) -> list[MeanField]:
        """Returns the kernel's variables, then the bias's if there is one."""
        fields = [MeanField.of(self._kernel_mean, self._kernel_log_stddev, self._free)]
        if self.use_bias:
            fields.append(MeanField.of(self._bias_mean, self._bias_log_stddev))
        return fields

    def _scaled_values(self) -> Tensor:
        values = read(self._fixed_values)
        return values if self._scale is None else values * self._scale()

    def _fixed_entries(self) -> tuple[np.ndarray, np.ndarray]:
        """Returns the mask and the values of the fixed entries, both in the kernel's shape."""
        if self._free is None:
            return np.zeros(self._kernel_mean.shape, bool), np.zeros(self._kernel_mean.shape)
        return self._free.numpy() == 0, self._scaled_values().numpy()

    def _kl(self, draws: int = 1) -> Tensor:
        """Returns KL(posterior ‖ prior), from `draws` draws where it has no closed form."""

        def noise(q: MeanField) -> Tensor:
            return random.normal([draws, *q.mean.shape], self._next_seed(), q.mean.dtype)

        fields = [*(scope.step_fields.get() or {}).get(id(self), ())] or self._mean_fields()
        # The biases are one group for the prior, whatever their shape.
        fields[1:] = [_flat(q) for q in fields[1:]]
        parts = [self._prior._kl(q, functools.partial(noise, q)) for q in fields]
        return ops.cast(sum(parts[1:], parts[0]), keras.config.floatx())

    def _prior_variance(self) -> float:
        """Returns the kernel's prior variance, averaged over units where each has its own."""
        return float(ops.mean(self._prior._variance(self._mean_fields()[0])))

    def _next_seed(self, salt: int = 0) -> Tensor:
        # The kernel's size parts the streams of unlike layers that were given one seed.
        salt += 2 * math.prod(self._kernel_mean.shape)
        return replicas.own_seed(random.salted(self._seed_generator.next(), salt))

    def _apply(self, kernel: Tensor, bias: Tensor | None, inputs: Tensor) -> Any:
        """Runs the layer, up to a final activation, with weights that are already drawn."""
        raise NotImplementedError

    def _draws(
        self, q: Gaussians, count: int, seed: Tensor, draw_kernels: Any = random.independent
    ) -> list[scope.Affine]:
        """Returns the layer's affine map under `count` draws, for which σ is computed only once."""
        kernels, biases = draw_kernels(q.kernel_mean, q.kernel_stddev, count, seed), [None] * count
        if self.use_bias:
            biases = random.independent(q.bias_mean, q.bias_stddev, count, random.salted(seed, 1))
        return [functools.partial(self._apply, *pair) for pair in zip(kernels, biases, strict=True)]

    def _draw_and_apply(self, inputs: Tensor, **arguments: Any) -> Any:
        """Runs the layer with one fresh draw."""
        return self._draws(self.posterior(), 1, self._next_seed())[0](inputs, **arguments)

    def _own_estimator(self, training: bool | None) -> scope.Affine | None:
        """Returns the layer's own affine map for this phase, if it draws no weights in it."""
        return None

    def call(self, inputs: Tensor, training: bool | None = None) -> Tensor:
        affine = scope.planned(self) or self._own_estimator(training) or self._draw_and_apply
        return self.activation(affine(ops.cast(inputs, self.compute_dtype)))

    def get_config(self) -> dict[str, Any]:
        mask, value = self._given_mask, self._given_value
        with compiling.eagerly():
            # A layer saved without the `mlp` that owns c keeps c's value as a constant.
            scale = None if self._scale is None else float(self._scale())
            if self.built and self._free is not None:
                mask, value = self._free.numpy() == 0, self._fixed_values.numpy()
        config = {
            "activation": keras.activations.serialize(self.activation),
            "num_data": self.num_data,
            "prior": serialize_prior(self._prior),
            "fixed_mask": None if mask is None else encode_array(mask),
            "fixed_value": encode_array(value),
            "scale": scale,
            "kl_weight": self.kl_weight,
            "seed": self.seed,
            "use_bias": self.use_bias,
            "initial_stddev": self._initial_stddev,
            **{name: keras.initializers.serialize(i) for name, i in self._initializers.items()},
        }
        return versioned(super().get_config() | config)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        config = unversioned(config)
        config["prior"] = keras.saving.deserialize_keras_object(config["prior"])
        for name in ("fixed_mask", "fixed_value"):
            if isinstance(config[name], dict):
                config[name] = decode_array(config[name])
        scale = config.pop("scale", None)
        layer = cls(**config)
        if scale is not None:
            layer._scale = lambda: ops.convert_to_tensor(scale, layer.variable_dtype)
        return layer


def serialize_prior(prior: Prior) -> Any:
    """Returns a prior as it stands in a config."""
    return keras.saving.serialize_keras_object(
        prior.stddev if isinstance(prior, FixedGaussian) else prior
    )


def is_for_point_weights(argument: str) -> bool:
    """Tells whether a stock layer's argument is a regulariser or a constraint of its weights."""
    return argument.endswith(("_regularizer", "_constraint")) and argument != "activity_regularizer"


def _without_point_arguments(arguments: dict[str, Any]) -> dict[str, Any]:
    for name, value in arguments.items():
        if is_for_point_weights(name) and value is not None:
            checks.refuse(name, "None, as `prior` and `fixed_mask` take its place", value)
    return {name: value for name, value in arguments.items() if not is_for_point_weights(name)}


def look_up(get: Callable[[Any], Any], name: str, value: Any) -> Any:
    """Returns the activation or the initializer that the argument `name` stands for."""
    try:
        return get(value)
    except ValueError:
        checks.refuse(name, "a callable or a name that Keras knows", value)


def _flat(q: MeanField) -> MeanField:
    return q if len(q.mean.shape) == 1 else MeanField.of(ops.ravel(q.mean), ops.ravel(q.log_stddev))


def _filled(array: np.ndarray) -> Callable[..., Tensor]:
    return lambda shape, dtype: ops.cast(array, dtype)


def _check_fixed(fixed_mask: Any, fixed_value: Any) -> tuple[np.ndarray | None, np.ndarray]:
    value = np.array(fixed_value)
    if value.dtype.kind not in "iuf" or not np.isfinite(value).all():
        checks.refuse("fixed_value", "a finite number or an array of them", fixed_value)
    if fixed_mask is None:
        if value.any():
            checks.refuse("fixed_value", "0 when there is no `fixed_mask`", fixed_value)
        return None, value
    mask = np.array(fixed_mask)
    if mask.ndim < 2 or not np.isin(mask, (0, 1)).all():
        checks.refuse("fixed_mask", "a boolean array of shape (inputs, outputs)", fixed_mask)
    return mask.astype(bool), value
