"""Writing a graph for ONNX Runtime, and running it.

The `onnx` package takes half a second to import, which would double a tagger's start-up. So the
few messages of its `onnx.proto` that a graph needs are encoded here, by their fields' numbers.
"""

import os
import struct
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import numpy.typing as npt

try:
    import onnxruntime
    from onnxruntime.capi import onnxruntime_pybind11_state as _errors

    _FAULTS: Any = _errors.Fail, _errors.InvalidArgument
except ImportError:
    onnxruntime, _FAULTS = None, ()

FUSED = "com.microsoft"  # The domain of ONNX Runtime's own operators.
MISFITS: tuple[type[Exception], ...] = LookupError, TypeError, ValueError, *_FAULTS  # Of shapes.

_TYPES = {"float32": 1, "uint8": 2, "int8": 3, "int32": 6, "int64": 7}

Operand: TypeAlias = "Tensor | np.ndarray | np.generic | float | None"
Run: TypeAlias = Callable[..., list[np.ndarray]]  # From inputs by name to the outputs.


class Tensor:
    """A tensor in a graph. `x[rows]` gathers along the first axis, as in NumPy."""

    def __init__(self, graph: "Graph", name: str) -> None:
        self.graph, self.name = graph, name

    def op(self, kind: str, *others: Operand, **attributes: Any) -> "Tensor":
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


class _Operation(NamedTuple):
    kind: str
    domain: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Any]


class Graph:
    """A graph that is being written. Constants that are not whole numbers become float32."""

    def __init__(self) -> None:
        self._inputs: dict[str, int] = {}
        self._constants: dict[str, np.ndarray] = {}
        self._nodes: list[_Operation] = []

    def input(self, name: str, dtype: npt.DTypeLike = np.float32) -> Tensor:
        """Adds an input of any shape."""
        self._inputs[name] = _TYPES[np.dtype(dtype).name]
        return Tensor(self, name)

    def constant(self, values: npt.ArrayLike) -> Tensor:
        """Adds an array."""
        array, name = np.asarray(values), f"c{len(self._constants)}"
        self._constants[name] = np.asarray(array, np.float32 if array.dtype.kind == "f" else None)
        return Tensor(self, name)

    def node(
        self, kind: str, *inputs: Operand, outputs: int = 1, domain: str = "", **attributes: Any
    ) -> list[Tensor]:
        """Adds a node, and returns its outputs. None leaves out an optional input."""
        tensors = [x if x is None or isinstance(x, Tensor) else self.constant(x) for x in inputs]
        names = [f"n{len(self._nodes)}_{number}" for number in range(outputs)]
        read = [x.name if x else "" for x in tensors]
        self._nodes.append(_Operation(kind, domain, read, names, attributes))
        return [Tensor(self, name) for name in names]

    def model(self, *outputs: Tensor, properties: Mapping[str, str] | None = None) -> bytes:
        """Returns an ONNX file of the graph so far, with these outputs."""
        graph = [*map(_node_field, self._nodes), _field(2, "graph")]
        for name, array in self._constants.items():
            about = [
                *(_field(1, size) for size in array.shape),
                _field(2, _TYPES[array.dtype.name]),
            ]
            graph.append(_field(5, b"".join([*about, _field(8, name), _field(9, array.tobytes())])))
        for name, code in self._inputs.items():
            graph.append(_field(11, _field(1, name) + _field(2, _field(1, _field(1, code)))))
        graph += [_field(12, _field(1, x.name)) for x in outputs]
        pairs: list[tuple[int, str, int | str]] = [(8, "", 17), (8, FUSED, 1)]
        pairs += [(14, *pair) for pair in (properties or {}).items()]
        rest = [_field(number, _field(1, key) + _field(2, value)) for number, key, value in pairs]
        return b"".join([_field(1, 8), _field(7, b"".join(graph)), *rest])

    def compiled(self, *outputs: Tensor) -> Run:
        """Returns the graph as a function that does just what was written."""
        names = [output.name for output in outputs]
        if onnxruntime is None:
            from symbnn_apps.ner._onnx.in_numpy import evaluate

            return lambda **inputs: evaluate(self._nodes, self._constants | inputs, names)
        session = open_session(self.model(*outputs), as_written=True)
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


def open_session(model: bytes | str, *, as_written: bool = False) -> Any:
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


def _node_field(node: _Operation) -> bytes:
    fields = [*(_field(1, x) for x in node.inputs), *(_field(2, x) for x in node.outputs)]
    for name, value in node.attributes.items():
        code = [float, int, str].index(type(value)) + 1
        fields.append(_field(5, _field(1, name) + _field(code + 1, value) + _field(20, code)))
    return _field(1, b"".join([*fields, _field(4, node.kind), _field(7, node.domain)]))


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
