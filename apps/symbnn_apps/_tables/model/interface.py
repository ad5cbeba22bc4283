"""What a table model asks of its posterior, whichever format that was saved in."""

import abc
from collections.abc import Iterator, Mapping
from typing import ClassVar, NamedTuple

import numpy as np

from symbnn_apps._tables.schema.schema import Inputs, Schema

_MOST_ROWS = 960  # With a power of 2, the lines of an array compete for one place in the cache.
_NUMBERS_IN_BLOCK = 2**19


class Draws(NamedTuple):
    """The parts of the predictive mixture for a block of rows.

    Attributes:
        rows: Where the block lies.
        outputs: The networks' outputs, of shape (parts, rows, outputs).
        widening: Shape (parts, rows, locations): the sd of a Gaussian doubt about the locations.
        weights: Each part's share, of shape (parts, rows) or (parts, 1).
    """

    rows: slice
    outputs: np.ndarray
    widening: np.ndarray
    weights: np.ndarray

    def sampled(self, seed: int = 0) -> np.ndarray:
        """Returns the locations with a draw of the widening added, the same for each row."""
        count, _, locations = self.widening.shape
        noise, index = (
            paired_noise(np.random.default_rng(seed), count, 1, locations),
            np.arange(count),
        )
        partners_adjacent = index // 2 + index % 2 * ((count + 1) // 2)
        return self.outputs[..., :locations] + self.widening * noise[partners_adjacent]


class TablePosterior(abc.ABC):
    """A posterior over functions of a table's rows, in NumPy.

    Attributes:
        schema: The table's columns.
        arrays: All that is saved of it.
    """

    FORMAT: ClassVar[int]

    def __init__(self, schema: Schema, arrays: Mapping[str, np.ndarray]) -> None:
        self.schema, self.arrays = schema, dict(arrays)

    @abc.abstractmethod
    def draws(self, inputs: Inputs, count: int, seed: int) -> Iterator[Draws]:
        """Yields each row's own distribution, from about `count` draws, a block at a time."""

    @abc.abstractmethod
    def functions(
        self, inputs: Inputs, count: int, seed: int
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """Yields blocks of rows, with the outputs (count, rows, outputs) of whole functions."""

    def survey(self, inputs: Inputs) -> dict[str, np.ndarray]:
        """Returns the records that `unseen_combinations` needs of the training rows."""
        return {}

    @abc.abstractmethod
    def unseen_combinations(self, inputs: Inputs, records: Mapping[str, np.ndarray]) -> np.ndarray:
        """Returns for each row which columns' values training never saw together, or ""."""


def block_rows(inputs: Inputs, numbers: int) -> Iterator[slice]:
    """Cuts the rows into blocks, for work that takes so many numbers for each row."""
    size = min(_MOST_ROWS, max(1, _NUMBERS_IN_BLOCK // numbers))
    return (slice(start, start + size) for start in range(0, len(inputs.dense), size))


def paired_noise(rng: np.random.Generator, count: int, *shape: int) -> np.ndarray:
    """Returns standard normal draws and then their opposites, which steady a mean."""
    half = rng.standard_normal(((count + 1) // 2, *shape), dtype=np.float32)
    return np.concatenate([half, -half])[:count]


def in_group(group: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Returns the arrays under the names `GROUP/NAME`."""
    return {f"{group}/{name}": array for name, array in arrays.items()}


def group_of(arrays: Mapping[str, np.ndarray], group: str) -> dict[str, np.ndarray]:
    """Returns the arrays named `GROUP/NAME`, by `NAME`."""
    prefix = f"{group}/"
    return {name.removeprefix(prefix): a for name, a in arrays.items() if name.startswith(prefix)}
