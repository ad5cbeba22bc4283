"""Tracing graphs, stepping out of them, and compiling them with XLA."""

import functools
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

eagerly = tf.init_scope
"""A context whose operations run at once, even while a graph is traced."""

is_symbolic = tf.is_symbolic_tensor
"""Tells whether a value is a tensor of a graph that is being traced."""


def has_gpu() -> bool:
    """Tells whether steps may run on a GPU."""
    return bool(tf.config.get_visible_devices("GPU"))


def is_tracing() -> bool:
    """Tells whether operations go into a graph."""
    return not tf.executing_eagerly()


def is_in_xla() -> bool:
    """Tells whether the graph that is being traced will be compiled by XLA."""
    return tf.__internal__.get_enclosing_xla_context() is not None


def own_graph(function: Callable[..., Any], signature: Any = None) -> Callable[..., Any]:
    """Traces a closure that is made anew for each model.

    TensorFlow counts traces by code object, and would warn of retracing at the fifth model. A
    `partial` has no code object, and is counted by itself.
    """
    return tf.function(
        functools.partial(function), signature, autograph=False, reduce_retracing=True
    )


def traced(model: keras.Model, signature: Any) -> Any:
    """Returns the concrete function that serves `model`, for any signature that `export` takes."""
    specs = keras.tree.map_structure(
        lambda spec: tf.TensorSpec(
            spec.shape, spec.dtype or model.input_dtype, getattr(spec, "name", None)
        ),
        signature if isinstance(signature, list | tuple) else [signature],
    )
    function = tf.function(lambda *args: model(*args, training=False), autograph=False)
    return function.get_concrete_function(*specs)


def draws_at_random(model: keras.Model, signature: Any) -> bool:
    """Tells whether the graph that serves `model` holds a random operation."""
    graph = traced(model, signature).graph.as_graph_def()
    nodes = [*graph.node, *(node for f in graph.library.function for node in f.node_def)]
    return any("Random" in node.op for node in nodes)


def xla(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compiles `function` once for each set of shapes, with no warning of retracing."""
    graphs = tf.function(function, jit_compile=True, autograph=False)
    return lambda *args: graphs.get_concrete_function(*args)(*args)


def xla_or_graph(function: Callable[..., Any], with_xla: bool = True) -> Callable[..., Any]:
    """Compiles with XLA, or into a plain graph where XLA lacks an operation, as for strings."""
    graph = tf.function(function, autograph=False, jit_compile=with_xla)
    has_run = False

    def run(*args: Any) -> Any:
        nonlocal graph, has_run
        try:
            result = graph(*args)
        except (tf.errors.InvalidArgumentError, tf.errors.UnimplementedError):
            if has_run:
                raise
            graph = tf.function(function, autograph=False)
            result = graph(*args)
        has_run = True
        return result

    return run


def fused(function: Callable[..., list[tf.Tensor]]) -> Callable[..., list[tf.Tensor]]:
    """Makes `function(trained, *given)` one XLA program, and its gradient another.

    `trained` is the list of tensors that get a gradient. The gradient repeats the function's work,
    which costs less than keeping the arrays in between, and can be differentiated in turn.
    """

    def gradients(upstream: list[tf.Tensor], trained: list[tf.Tensor], *given: Any) -> Any:
        with tf.GradientTape() as tape:
            tape.watch(trained)
            outputs = function(trained, *given)
        return tape.gradient(outputs, trained, upstream)

    forward, backward = xla(function), xla(gradients)

    def run(trained: list[tf.Tensor], *given: Any) -> list[tf.Tensor]:
        @tf.custom_gradient
        def with_gradient(*inputs: tf.Tensor) -> Any:
            # A tape that saw these would make the program return its inner arrays too.
            outputs = forward([*map(tf.stop_gradient, inputs)], *given)
            return outputs, lambda *upstream: backward([*upstream], [*inputs], *given)

        return list(with_gradient(*trained))

    return run


def graph_for_any_rows(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """As `own_graph`, for a structure of tensors, but a shorter first axis is not traced anew."""
    graph: Any = own_graph(function)

    def run(tensors: Any) -> Any:
        if not graph.experimental_get_tracing_count():
            graph.get_concrete_function(
                tf.nest.map_structure(
                    lambda t: tf.TensorSpec([None, *t.shape[1:]], t.dtype), tensors
                )
            )
        return graph(tensors)

    return run
