"""Writing a graph for ONNX Runtime, and running it.

The `onnx` package takes half a second to import, which would double a tagger's start-up. So the
few messages of its `onnx.proto` that a graph needs are encoded here, by their fields' numbers.
"""

import os
import struct
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt
import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as errors

FUSED = "com.microsoft"  # The domain of ONNX Runtime's own operators.
FAULTS = (errors.Fail, errors.InvalidArgument)  # What it raises if shapes do not fit.

_TYPES = {"float32": 1, "uint8": 2, "int8": 3, "int32": 6, "int64": 7}

Operand: TypeAlias = "Tensor | np.ndarray | np.generic | float | None"
Run: TypeAlias = Callable[..., list[np.ndarray]]  # From inputs by name to the outputs.


class Tensor:
    """A tensor in a graph. `x[rows]` gathers along the first axis, as in NumPy."""

    def __init__(self, graph: "Graph", name: str) -> None:
        self.graph, self.name = graph, name

    def op(self, kind: str, *others: Operand, **attributes: float | str) -> "Tensor":
        """Adds a node whose first input is this, and returns its output."""
        return self.graph.node(kind, self, *others, **attributes)[0]

    def columns(self, start: int, end: int) -> "Tensor":
        """Returns `x[..., start:end]`."""
        return self.op("Slice", whole(start), whole(end), whole(-1))

    def beside(self, *others: "Tensor") -> "Tensor":
        """Joins tensors along their last axis."""
        return self.op("Concat", *others, axis=-1)

    def floats(self) -> "Tensor":
        """Casts to float32."""
        return self.op("Cast", to=_TYPES["float32"])

    def __getitem__(self, rows: "Tensor") -> "Tensor":
        return self.op("Gather", rows)

    def __add__(self, other: Operand) -> "Tensor":
        return self.op("Add", other)

    def __sub__(self, other: Operand) -> "Tensor":
        return self.op("Sub", other)

    def __mul__(self, other: Operand) -> "Tensor":
        return self.op("Mul", other)


class Graph:
    """A graph that is being written. Constants that are not whole numbers become float32."""

    def __init__(self) -> None:
        self._fields = [_field(2, "graph")]

    def input(self, name: str, dtype: npt.DTypeLike = np.float32) -> Tensor:
        """Adds an input of any shape."""
        kind = _field(2, _field(1, _field(1, _TYPES[np.dtype(dtype).name])))
        self._fields.append(_field(11, _field(1, name) + kind))
        return Tensor(self, name)

    def constant(self, values: npt.ArrayLike) -> Tensor:
        """Adds an array."""
        array, name = np.asarray(values), f"v{len(self._fields)}"
        array = array.astype(np.float32, copy=False) if array.dtype.kind == "f" else array
        shape = b"".join(_field(1, size) for size in array.shape)
        label = shape + _field(2, _TYPES[array.dtype.name]) + _field(8, name)
        self._fields.append(_field(5, label + _field(9, array.tobytes())))
        return Tensor(self, name)

    def node(
        self, kind: str, *inputs: Operand, outputs: int = 1, domain: Any = "", **attributes: Any
    ) -> list[Tensor]:
        """Adds a node, and returns its outputs. None leaves out an optional input."""
        values = [x if x is None or isinstance(x, Tensor) else self.constant(x) for x in inputs]
        names = [f"v{len(self._fields)}_{number}" for number in range(outputs)]
        fields = [_field(1, value.name if value else "") for value in values]
        fields += [*(_field(2, name) for name in names), _field(4, kind), _field(7, domain)]
        for name, value in attributes.items():
            code = [float, int, str].index(type(value)) + 1
            fields.append(_field(5, _field(1, name) + _field(code + 1, value) + _field(20, code)))
        self._fields.append(_field(1, b"".join(fields)))
        return [Tensor(self, name) for name in names]

    def model(self, *outputs: Tensor, properties: Mapping[str, str] | None = None) -> bytes:
        """Returns an ONNX file of the graph so far, with these outputs."""
        graph = b"".join([*self._fields, *(_field(12, _field(1, x.name)) for x in outputs)])
        pairs = [(8, "", 17), (8, FUSED, 1), *((14, *pair) for pair in (properties or {}).items())]
        rest = [_field(number, _field(1, key) + _field(2, value)) for number, key, value in pairs]
        return b"".join([_field(1, 8), _field(7, graph), *rest])

    def compiled(self, *outputs: Tensor) -> Run:
        """Returns the graph as a function that does just what was written."""
        session = open_session(self.model(*outputs), as_written=True)
        names = [output.name for output in outputs]
        return lambda **inputs: session.run(names, inputs)


def whole(*numbers: int) -> np.ndarray:
    """Returns a list of indices or sizes as operators take it."""
    return np.array(numbers, np.int64)


def rounded_rows(matrix: np.ndarray, largest: int = 63) -> tuple[np.ndarray, np.ndarray]:
    """Returns int8 up to `largest`, and the step of each row.

    A product's weights get seven bits: with eight, sums overflow on processors without VNNI.
    """
    steps = np.maximum(np.maximum(matrix.max(axis=1), -matrix.min(axis=1)), 1e-12) / largest
    scaled = matrix / steps[:, None]
    return np.rint(scaled, out=scaled).astype(np.int8), steps


def open_session(model: bytes | str, *, as_written: bool = False) -> onnxruntime.InferenceSession:
    """Returns a session of one thread, which threads may share. `as_written` fuses no nodes."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    options.enable_mem_pattern = False  # It would keep a plan for every size of input.
    if as_written:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # Fusing the sum into the normalisation makes it several times slower.
    return onnxruntime.InferenceSession(
        model, options, ["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
    )


def usable_cores() -> int:
    """Returns how many processors this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _field(number: int, value: float | str | bytes) -> bytes:
    """Returns a field in the wire format of Protocol Buffers."""
    if isinstance(value, float):
        return _varint(number << 3 | 5) + struct.pack("<f", value)
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value % 2**64)
    data = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(data)) + data


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)
