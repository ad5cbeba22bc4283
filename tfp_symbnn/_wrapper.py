"""The base of the models that run another."""

import warnings
from typing import Any, Self

import keras

from symbnn_core import checks
from tfp_symbnn._backend import compiling
from tfp_symbnn._backend.tensors import Spec
from tfp_symbnn._serialization import unversioned, versioned

_WITH_RANDOM_DRAWS = {
    "litert": "its file needs TensorFlow's operations, and LiteRT's interpreter cannot load it",
    "onnx": "its ONNX file will repeat the same draws, since ONNX cannot keep a seed's state",
}


class Wrapper(keras.Model):
    """A model that runs another, `self.model`, and shares its weights."""

    _adds_sample_axis = False

    def __init__(self, model: Any, **kwargs: Any) -> None:
        # The inner layers cast their own inputs; a cast here would round large float indices.
        super().__init__(**{"autocast": False} | kwargs)
        self._hold(model)
        self._add_state()
        if self._network.built:  # So that it can be saved, exported and backed up before `fit`.
            config = self._network.get_build_config() or {}
            self.build(getattr(self._network, "input_shape", config.get("input_shape")))

    def _hold(self, model: Any) -> None:
        if not isinstance(model, keras.Layer):
            checks.refuse("model", "a Keras 3 model", model)
        self.model: keras.Layer = without_sample_axis(model)
        self.loss = getattr(model, "loss", None)  # The likelihood, for `predict`.

    @property
    def _networks(self) -> list[keras.Layer]:
        """The models that this one runs."""
        return [self.model]

    @property
    def _network(self) -> keras.Layer:
        """The model whose inputs and output names this one has."""
        return self.model

    def _add_state(self) -> None:
        """Creates the wrapper's own variables, which Keras forbids once it is built."""

    @property
    def output_names(self) -> list[str]:
        """The inner model's names, by which Keras matches losses and targets to outputs."""
        return self._network.output_names

    def _signature(self) -> list[Any]:
        """Keras would assume floats, as for any subclassed model."""
        specs = _input_specs(self)
        named = [_named_spec(*pair) for pair in keras.tree.flatten_with_path(specs)]
        return [keras.tree.pack_sequence_as(specs, named)]

    @property
    def _default_save_signature(self) -> Any:
        """What `tf.saved_model.save` looks for on any object."""
        return compiling.own_graph(lambda inputs: self(inputs), self._signature())

    def export(
        self,
        filepath: Any,
        format: str = "tf_saved_model",
        verbose: bool | None = None,
        input_signature: Any = None,
        **kwargs: Any,
    ) -> None:
        if input_signature is None and self.built:
            input_signature = self._signature()
        self._export(filepath, format, verbose=verbose, input_signature=input_signature, **kwargs)

    def _export(self, filepath: Any, format: str, **options: Any) -> None:
        signature = options["input_signature"]  # Without one, Keras says the model is not built.
        if (
            format in _WITH_RANDOM_DRAWS
            and signature
            and compiling.draws_at_random(self, signature)
        ):
            warnings.warn(
                f"'{self.name}' draws at random, so {_WITH_RANDOM_DRAWS[format]}. Export "
                "Predictive(model) for the mean, spread and interval, or PosteriorMean(model).",
                stacklevel=3,
            )
        super().export(filepath, format, **options)

    def build_from_config(self, config: dict[str, Any]) -> None:
        if not self.built:
            super().build_from_config(config)

    def get_config(self) -> dict[str, Any]:
        return versioned({"name": self.name, "trainable": self.trainable} | self._held_config())

    def _held_config(self) -> dict[str, Any]:
        """Serialises what `_hold` was given."""
        return {"model": keras.saving.serialize_keras_object(self.model)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        config = unversioned(config)
        for name in config.keys() & {"model", "likelihood"}:
            config[name] = keras.saving.deserialize_keras_object(config[name])
        return cls(config.pop("model"), **config)


def full_precision(arguments: dict[str, Any]) -> dict[str, Any]:
    """Adds a default type, as under a mixed policy a call would read every weight in half."""
    return {"dtype": keras.config.floatx()} | arguments


def without_sample_axis(model: keras.Layer) -> keras.Layer:
    """Returns the model inside a `MonteCarlo`, or else `model`."""
    return model.model if isinstance(model, Wrapper) and model._adds_sample_axis else model


def _input_specs(model: keras.Layer) -> Any:
    """Returns the shapes and types of a built model's inputs. A subclassed one knows no types."""
    if isinstance(model, Wrapper) and (specs := _input_specs(model._network)) is not None:
        return specs
    if isinstance(model, keras.Function) or hasattr(model, "inputs"):
        inputs = model.input if isinstance(model, keras.Function) else model.inputs[0]
        return keras.tree.map_structure(lambda x: Spec(x.shape, x.dtype), inputs)
    shapes = (model.get_build_config() or {}).get("input_shape")
    return shapes and keras.tree.map_shape_structure(
        lambda shape: Spec(shape, model.input_dtype), shapes
    )


def _named_spec(path: tuple[Any, ...], spec: Spec) -> Spec:
    name = "_".join(map(str, path)) if path and isinstance(path[0], str) else None
    return Spec((None, *spec.shape[1:]), spec.dtype, name)
