"""A target whose values are numbers."""

import dataclasses

import numpy as np

from symbnn_apps._files.errors import InputError
from symbnn_apps._tables.reading.cells import Cells
from symbnn_apps._tables.reading.table import Table
from symbnn_apps._tables.schema.columns import centre_and_spread
from symbnn_apps._tables.schema.faults import accept

_LEAST_NOISE = 1e-3  # As a share of the target's spread.
_FEW_LEVELS = 20


@dataclasses.dataclass
class Target:
    """A column to predict. The network sees (value − centre) / spread.

    Attributes:
        least_noise: The smallest noise sd, in original units. For a target on a grid, such as a
            count or a grade, it is half a step: any less, and the density could grow without bound
            on the grid's points and the log-likelihood would mean nothing.
    """

    name: str
    unit: str
    centre: float
    spread: float
    least_noise: float


def target_unit(cells: Cells) -> str:
    """Returns the unit of a column, and refuses one that does not hold numbers."""
    kind, unit = cells.kind()
    if kind != "number" and not (kind == "time" and unit):  # As a target, 1:30 is a duration.
        row = int(np.isnan(cells.numbers()).argmax())
        raise InputError(
            f"{cells.describe(row)} is not a number, and a target must hold numbers; "
            "for classes, use `symbnn classify`"
        )
    return unit


def scaled_target(name: str, unit: str, values: np.ndarray) -> Target:
    """Returns the target with the scale of `values`, which must vary."""
    levels = np.unique(values)
    centre, spread = centre_and_spread(values)
    step = 1.0 if (levels == levels.round()).all() else 0.0
    if len(levels) <= min(_FEW_LEVELS, len(values) / 4):
        step = float(np.diff(levels).min())
    return Target(name, unit, centre, spread, max(step / 2, _LEAST_NOISE * spread))


def read_target(table: Table, name: str, unit: str, missing: str) -> np.ndarray:
    """Returns the numbers of a target, NaN where the rule for missing cells allows."""
    cells = Cells(table, name)
    values = cells.numbers(unit)
    accept(cells, values, "number", missing)
    return values
