"""Export to LiteRT and ONNX that gives a file which their runtimes load, or else no file."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn
from unittest import mock

import keras
import tensorflow as tf

from tfp_symbnn._backend.compiling import traced
from tfp_symbnn._export.plain_gradients import plain_gradients

FORMATS = ("litert", "onnx")


def export(
    model: keras.Model, filepath: Any, format: str, verbose: bool | None, **options: Any
) -> None:
    """Exports as Keras does, but refuses operations that only TensorFlow can run."""
    with tempfile.TemporaryDirectory() as folder, plain_gradients():
        draft = str(Path(folder, Path(filepath).name))
        (_to_litert if format == "litert" else _to_onnx)(model, draft, **options)
        shutil.copyfile(draft, filepath)
    if verbose is not False:
        print(f"Saved artifact at '{filepath}'.")


def _to_litert(model: keras.Model, path: str, **options: Any) -> None:
    builtins = {"supported_ops": [tf.lite.OpsSet.TFLITE_BUILTINS]}
    options["target_spec"] = builtins | options.get("target_spec", {})
    try:
        keras.Model.export(model, path, "litert", verbose=False, **options)
    except Exception as error:  # The converter's own class is private.
        if missing := re.findall(r"'tf\.(\w+)' op is neither a custom op", str(error)):
            _refuse("litert", missing)
        if "TensorListReserve" in str(error):
            raise ValueError(
                "LiteRT takes a recurrent layer only at a fixed batch size. Pass an "
                "`input_signature` with one, as in [tf.TensorSpec([1, steps, features])], or use "
                "format='onnx'."
            ) from None
        raise


def _to_onnx(
    model: keras.Model, path: str, input_signature: Any, opset_version: int | None = None
) -> None:
    """Keras's own exporter would make an input of each captured tensor, such as the noise."""
    try:
        import onnx
        from tf2onnx import convert, tf_loader
    except ImportError as error:
        raise ImportError(
            "ONNX export needs two more packages: `pip install onnx tf2onnx`."
        ) from error

    function = traced(model, input_signature)
    arguments = function.inputs[: len(keras.tree.flatten(input_signature))]
    inputs, outputs = ([tensor.name for tensor in part] for part in (arguments, function.outputs))
    # Unless told so, tf2onnx copies the whole graph before each of dozens of passes.
    # It also logs that the TensorFlow functions which it calls are deprecated.
    with (
        mock.patch.dict(os.environ, TF2ONNX_CATCH_ERRORS="FALSE"),
        mock.patch.object(tf.get_logger(), "disabled", True),
    ):
        converted, _ = convert.from_graph_def(
            tf_loader.from_function(function, inputs, outputs),
            model.name,
            inputs,
            outputs,
            opset_version,
            tensors_to_rename=convert.tensor_names_from_structed(function, inputs, outputs),
            output_path=path,
        )
    # tf2onnx copies an operation that it does not know into the file, and carries on.
    nodes = _nodes(converted.graph)
    if missing := [node.op_type for node in nodes if not onnx.defs.has(node.op_type, node.domain)]:
        _refuse("onnx", missing)


def _nodes(graph: Any) -> Iterator[Any]:
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from _nodes(attribute.g)


def _refuse(format: str, operations: list[str]) -> NoReturn:
    if any("Grad" in name or "Backprop" in name for name in operations):
        remedy = "Give `laplace` only the `layers` that come after them"
    else:
        remedy = (
            "If they belong to the likelihood's cdf, leave the interval out with level=None, or "
            "take it from calibrate(..., method='conformal')"
        )
    raise ValueError(
        f"`format` {format!r} lacks operations that this model uses: "
        f"{', '.join(sorted(set(operations)))}. {remedy}; or use format='tf_saved_model'."
    ) from None
