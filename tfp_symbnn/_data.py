"""Inputs and targets, in the forms that users give them."""

import numbers
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
from keras import ops

from symbnn_core import checks
from tfp_symbnn._backend.tensors import Dataset, is_endless


def blocks_of(x: Any, y: Any) -> Iterator[tuple[Any, Any]]:
    """Yields the inputs and targets in blocks that are not empty."""
    if not isinstance(x, Dataset):
        blocks = [(as_arrays(x), y)]
    elif y is not None:
        checks.refuse("y", "None when `x` is a dataset", y)
    elif is_endless(x):
        checks.refuse("x", "a dataset that ends: give it without `repeat()`", x)
    else:
        blocks = (keras.utils.unpack_x_y_sample_weight(batch)[:2] for batch in x)  # type: ignore[assignment]
    return (block for block in blocks if count_rows(block[0]))


def as_arrays(data: Any) -> Any:
    """Returns arrays in the structure of `data`. Plain lists of numbers are one array."""
    if isinstance(data, dict):
        return {name: as_arrays(value) for name, value in data.items()}
    if isinstance(data, list | tuple) and any(getattr(item, "ndim", 0) for item in data):
        return [as_arrays(item) for item in data]
    if isinstance(data, keras.utils.PyDataset | Iterator):
        checks.refuse("x", "arrays, or batches in a `tf.data.Dataset`", data)
    array = np.asarray(data)
    if array.dtype == object and all(isinstance(v, numbers.Real | np.bool_) for v in array.flat):
        return array.astype(keras.config.floatx())  # A table with boolean and numeric columns.
    return array


def count_rows(inputs: Any) -> int:
    """Returns the number of rows, which all the arrays must share."""
    shapes = [tuple(array.shape) for array in keras.tree.flatten(inputs)]
    if () in shapes or len({shape[0] for shape in shapes}) != 1:
        raise ValueError(f"`x` must be arrays with as many rows each. Received: shapes {shapes}")
    return int(shapes[0][0])


def for_each_output(model: keras.Model, values: Any, outputs: Any, name: str) -> list[Any]:
    """Lines up losses or targets with the flattened `outputs`, as `compile` and `fit` do."""
    count = len(keras.tree.flatten(outputs))
    if isinstance(values, dict):
        is_keyed = isinstance(outputs, dict)
        names = list(outputs if is_keyed else getattr(model, "output_names", values))
        if count > 1 and set(values) - set(names) and set(names) - set(values):
            checks.refuse(name, f"keyed by the names of the outputs, {names}", list(values))
        values = values if is_keyed else [values.get(output) for output in names]
    if not isinstance(values, dict | list | tuple):
        return [values] * count
    if len(flat := keras.tree.flatten(values)) != count:
        checks.refuse(name, f"one value for each of the model's {count} outputs", values)
    return flat


def targets_for(model: keras.Layer, y: Any, outputs: Any, rows: int) -> list[Any]:
    """Returns an array of targets, or None, for each of the flattened `outputs`."""
    y = None if y is None else as_arrays(y)
    targets = for_each_output(model, y, outputs, "y")
    for target in targets:
        if target is not None and target.shape[:1] != (rows,):
            raise ValueError(f"`y` must have the {rows} rows of `x`. Received: {target.shape}")
        if target is not None and target.dtype.kind in "OSU":
            checks.refuse("y", "numbers, with classes counted from 0", target.ravel()[:3])
    return targets


def take_rows(arrays: Any, start: int, stop: int) -> Any:
    """Returns a range of the rows as tensors, in the structure of `arrays`."""
    return keras.tree.map_structure(
        lambda array: None if array is None else ops.convert_to_tensor(array[start:stop]), arrays
    )
