"""The figure of predictions with their intervals, and of calibration."""

import warnings
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from symbnn_apps._files.errors import printable
from symbnn_apps._files.files import PathLike
from symbnn_apps._files.plots import save_figure
from symbnn_apps.regression._predictive import Summary

_MOST_POINTS = 300
_MOST_TARGETS = 8


def plot_predictions(path: PathLike, names: Sequence[str], summary: Summary, y: np.ndarray) -> None:
    """Writes two panels for each of the first eight targets."""
    names = [printable(name) for name in names[:_MOST_TARGETS]]
    figure = Figure(figsize=(10, 4.2 * len(names)), layout="constrained")
    shown = slice(None, None, (len(y) - 1) // _MOST_POINTS + 1)
    levels = np.linspace(0, 1, 101)
    for index, (left, right) in enumerate(figure.subplots(len(names), 2, squeeze=False)):
        true, mean, lower, upper = (
            array[shown, index] for array in (y, summary.mean, summary.lower, summary.upper)
        )
        inside = (lower <= true) & (true <= upper)
        for rows, colour, label in ((inside, "C0", "holds"), (~inside, "C3", "misses")):
            left.vlines(true[rows], lower[rows], upper[rows], colour, alpha=0.35, linewidth=1)
            left.plot(
                true[rows], mean[rows], ".", color=colour, label=f"interval {label} the value"
            )
        left.axline((true[0], true[0]), slope=1, color="grey", linewidth=0.8)
        left.set_title(f"{names[index]}: predictions and 95% intervals", parse_math=False)
        left.set(xlabel="true value", ylabel="predicted")
        left.legend()

        needed = np.sort(2 * np.abs(summary.rank[:, index] - 0.5))
        chance = 1.96 * np.sqrt(levels * (1 - levels) / len(y))
        right.fill_between(
            levels, levels - chance, levels + chance, color="0.88", label="perfect, within chance"
        )
        right.plot(levels, np.searchsorted(needed, levels, "right") / len(y), label="model")
        right.set_title(f"{names[index]}: calibration on {len(y):,} rows", parse_math=False)
        right.set(xlabel="level of the interval", ylabel="share of values inside")
        right.set(xlim=(0, 1), ylim=(0, 1))
        right.legend()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # A name may be in a script that the font lacks.
        save_figure(figure, path)
