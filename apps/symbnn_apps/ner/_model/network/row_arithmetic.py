"""Products and sums in which a row's result does not depend on the rest of its batch."""

import functools

import numpy as np
from scipy import sparse

STEPS = 128  # Activations are held in units of 1 / this, so that `np.rint` puts them on the grid.

_FEW_ROWS = 40  # Up to here, making a sparse matrix takes longer than the sums.


class Matrix:
    """A matrix that multiplies rows exactly.

    BLAS adds terms in an order that varies with a row's place in the batch, so results differ in
    their last bits. Here both factors are rounded to whole multiples of a power of two. Their sums
    are then exact in float32, in any order. The rounding is far below the posterior's own noise.

    Args:
        values: The matrix.
        input_steps: Points of the grid for each unit of a row's values.
        steps: About as many for the matrix's root mean square.
    """

    def __init__(self, values: np.ndarray, input_steps: float = 1, steps: int = 64) -> None:
        size = np.sqrt(np.mean(np.square(values, dtype=float))) or 1.0
        step = np.float32(2.0 ** np.floor(np.log2(size)) / steps)
        self._input_steps = input_steps
        self._values = np.rint(values / step) * (step / np.float32(input_steps))

    @classmethod
    def of_variances(cls, variances: np.ndarray) -> "Matrix":
        """For squared activations. Terms of one sign add up faster, so they get a coarser grid."""
        return cls(variances, input_steps=16 / STEPS**2, steps=32)

    @classmethod
    def of_uneven(cls, variances: np.ndarray) -> "Matrix":
        """The same on a fine grid in float64, for a narrow matrix whose least entries matter."""
        return cls(variances.astype(float), input_steps=2**12 / STEPS**2, steps=2**16)

    def of_whole(self, rows: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """Multiplies rows that are on the grid already."""
        return np.matmul(rows, self._values, out)

    def consume(self, rows: np.ndarray) -> np.ndarray:
        """Multiplies rows that are not needed afterwards, rounding them in place."""
        if self._input_steps != 1:
            rows *= self._input_steps
        whole = np.rint(rows, rows).astype(self._values.dtype, copy=False)
        return (whole @ self._values).astype(np.float32, copy=False)


class Groups:
    """Tokens in groups that are numbered from 0 without gaps. Sums run in the tokens' order."""

    def __init__(self, group: np.ndarray) -> None:
        self._group = group
        self._sizes = np.bincount(group)

    def means(self, table: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """Returns each group's mean, where token t has `table[rows[t]]`, or else `table[t]`."""
        rows = np.arange(len(self._group)) if rows is None else rows
        if len(rows) == len(self._sizes):
            return table[rows[self._group.argsort()]]
        if len(rows) > _FEW_ROWS:
            order, starts = self._runs
            sums = _sum_runs(table, rows[order], starts)
        elif len(self._sizes) == 1 and table.shape[1] > 1:  # NumPy adds one column pairwise.
            sums = np.add.reduce(table[rows], keepdims=True)
        else:
            width = table.shape[1]
            sums = np.zeros((len(self._sizes), width), table.dtype)
            places = np.add.outer(self._group * width, np.arange(width))
            np.add.at(sums.ravel(), places.ravel(), table[rows].ravel())
        sums *= np.reciprocal(self._sizes, dtype=np.float32)[:, None]
        return sums

    @functools.cached_property
    def _runs(self) -> tuple[np.ndarray, np.ndarray]:
        return self._group.argsort(kind="stable"), np.append(0, self._sizes.cumsum())


def sum_rows(table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Returns `table[rows].sum(axis=0)` for (terms, tokens) `rows`, adding the terms in order."""
    if rows.shape[1] <= _FEW_ROWS:
        return np.add.reduce(table.take(rows, 0))
    return _sum_runs(table, rows.T.ravel(), np.arange(0, rows.size + 1, len(rows)))


def _sum_runs(table: np.ndarray, rows: np.ndarray, starts: np.ndarray) -> np.ndarray:
    shape = (len(starts) - 1, len(table))
    return sparse.csr_array((np.ones(len(rows), np.float32), rows, starts), shape) @ table


def runs_of(count: int, size: int) -> list[slice]:
    """Splits the numbers below `count` into runs of `size`, or of 1 if that is 0."""
    return [slice(start, start + (size or 1)) for start in range(0, count, size or 1)]
