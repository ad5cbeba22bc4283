"""The heads' operators in NumPy, for an install without ONNX Runtime. Tests hold them to it."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from threadpoolctl import ThreadpoolController

_blas, _turn = ThreadpoolController().select(user_api="blas"), threading.Lock()


def _quantize(x: Any, step: Any, zero: Any) -> Any:
    return np.clip(np.rint(x / step) + zero, 0, 255).astype(np.uint8)


def _add_rows(zeros: Any, rows: Any, values: Any, reduction: str) -> Any:
    ones = np.ones(len(rows), np.float32), rows[:, 0], np.arange(len(rows) + 1)
    return sparse.csc_array(ones, (len(zeros), len(rows))) @ values


def _pad_rows(x: Any, pads: Any) -> Any:
    padded = np.pad(x, [(1, 1), (0, 0)])
    return padded[1 - pads[0] : len(x) + 1 + pads[2]]


_OPERATORS: dict[str, Callable[..., Any]] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": np.divide,
    "Abs": np.abs,
    "Round": np.rint,
    "Sqrt": np.sqrt,
    "Exp": np.exp,
    "Clip": np.clip,
    "Greater": np.greater,
    "MatMul": np.matmul,
    "Pad": _pad_rows,
    "QuantizeLinear": _quantize,
    "ScatterND": _add_rows,
    "Cast": lambda x, to: x.astype(np.float32),
    "Concat": lambda *parts, axis: np.concatenate(parts, axis),
    "Flatten": lambda x: x.reshape(len(x), -1),
    "Gather": lambda x, rows: x.take(rows, 0),
    "Relu": lambda x: np.maximum(x, 0),
    "Slice": lambda x, start, end, _: x[..., start[0] : end[0]],
    "Unsqueeze": lambda x, axes: np.expand_dims(x, axes[0]),
    "QLinearMul": lambda x, step, zero, *rest: _quantize(
        np.square(x - zero.astype(np.float32)) * (step * step), *rest[-2:]
    ),
    "MatMulIntegerToFloat": lambda x, kernel, step, steps, zero, _, bias: (
        (x - zero.astype(np.float32)) @ kernel * (step * steps) + (0 if bias is None else bias)
    ),
}


def evaluate(nodes: Sequence[Any], values: dict[str, Any], outputs: Sequence[str]) -> list[Any]:
    """Runs a `Graph`'s nodes on its constants and inputs, forgetting each after its last use."""
    last_use = {name: node for node in nodes for name in node.inputs if name not in outputs}
    # BLAS's own threads gain little on these products, and stall when cores are shared.
    with _turn, _blas.limit(limits=1):
        for node in nodes:
            inputs = map(values.get, node.inputs)
            values[node.outputs[0]] = _OPERATORS[node.kind](*inputs, **node.attributes)
            values |= {name: None for name in node.inputs if last_use.get(name) is node}
    return [values[name] for name in outputs]
