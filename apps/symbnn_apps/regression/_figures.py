"""The figure of predictions with their intervals, and of calibration."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from symbnn_apps._files.errors import printable
from symbnn_apps._files.files import PathLike
from symbnn_apps._tables.figures import panel_pairs, within_chance
from symbnn_apps.regression._model.distribution import Summary

_MOST_POINTS = 300
_MOST_TARGETS = 8


def plot_predictions(path: PathLike, names: Sequence[str], summary: Summary, y: np.ndarray) -> None:
    """Writes two panels for each of the first eight targets."""
    names = [printable(name) for name in names[:_MOST_TARGETS]]
    with panel_pairs(path, len(names), 4.2) as pairs:
        for index, (name, (left, right)) in enumerate(zip(names, pairs, strict=True)):
            _draw_intervals(left, name, Summary(*(own[:, index] for own in summary)), y[:, index])
            _draw_calibration(right, name, summary.rank[:, index])


def _draw_intervals(axes: Any, name: str, summary: Summary, y: np.ndarray) -> None:
    shown = slice(None, None, (len(y) - 1) // _MOST_POINTS + 1)
    true, mean, lower, upper = np.array([y, summary.mean, summary.lower, summary.upper])[:, shown]
    inside = (lower <= true) & (true <= upper)
    for rows, colour, label in ((inside, "C0", "holds"), (~inside, "C3", "misses")):
        axes.vlines(true[rows], lower[rows], upper[rows], colour, alpha=0.35, linewidth=1)
        axes.plot(true[rows], mean[rows], ".", color=colour, label=f"interval {label} the value")
    axes.axline((true[0], true[0]), slope=1, color="grey", linewidth=0.8)
    axes.set_title(f"{name}: predictions and 95% intervals", parse_math=False)
    axes.set(xlabel="true value", ylabel="predicted")
    axes.legend()


def _draw_calibration(axes: Any, name: str, rank: np.ndarray) -> None:
    levels, needed = np.linspace(0, 1, 101), np.sort(2 * np.abs(rank - 0.5))
    band = within_chance(levels, len(rank))
    axes.fill_between(levels, *band, color="0.88", label="perfect, within chance")
    axes.plot(levels, np.searchsorted(needed, levels, "right") / len(rank), label="model")
    axes.set_title(f"{name}: calibration on {len(rank):,} rows", parse_math=False)
    axes.set(xlabel="level of the interval", ylabel="share of values inside")
    axes.set(xlim=(0, 1), ylim=(0, 1))
    axes.legend()
