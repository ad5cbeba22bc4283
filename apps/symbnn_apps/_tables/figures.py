"""The frame of a table model's figure: predictions on the left, calibration on the right."""

import contextlib
import warnings
from collections.abc import Iterator

import numpy as np

from symbnn_apps._files.files import PathLike


@contextlib.contextmanager
def panel_pairs(path: PathLike, count: int, height: float) -> Iterator[np.ndarray]:
    """Gives axes of shape (count, 2) to draw on, and then writes the figure."""
    from matplotlib.figure import Figure

    from symbnn_apps._files.plots import save_figure

    figure = Figure(figsize=(10, height * count), layout="constrained")
    yield figure.subplots(count, 2, squeeze=False)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # A name may be in a script that the font lacks.
        save_figure(figure, path)


def within_chance(claimed: np.ndarray, rows: np.ndarray | int) -> tuple[np.ndarray, np.ndarray]:
    """Returns the shares between which a perfect model lies 19 times in 20, on so many rows."""
    margin = 1.96 * np.sqrt(np.maximum(claimed * (1 - claimed), 0) / rows)
    return claimed - margin, claimed + margin
