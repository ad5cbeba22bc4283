"""The figure of which classes are confused, and of calibration."""

from typing import Any

import numpy as np

from symbnn_apps._files.errors import printable
from symbnn_apps._files.files import PathLike
from symbnn_apps._tables.figures import panel_pairs, within_chance
from symbnn_apps._tables.schema.classes import Classes
from symbnn_core.uncertainty import reliability

_MOST_CLASSES = 12


def plot_predictions(
    path: PathLike, classes: Classes, probabilities: np.ndarray, labels: np.ndarray
) -> None:
    """Writes a confusion matrix of the twelve commonest classes, and a reliability diagram."""
    predicted = probabilities.argmax(axis=1)
    with panel_pairs(path, 1, 4.6) as [(left, right)]:
        _draw_confusion(left, classes, predicted, labels)
        _draw_reliability(right, probabilities.max(axis=1), predicted == labels)


def _draw_confusion(axes: Any, classes: Classes, predicted: np.ndarray, labels: np.ndarray) -> None:
    sizes = np.bincount(labels[labels >= 0], minlength=len(classes.texts))
    shown = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_CLASSES])
    counts = (labels == shown[:, None]).astype(float) @ (predicted[:, None] == shown)
    shares = counts / np.maximum(sizes[shown, None], 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, f"{count:.0f}", ha="center", va="center", color=colour)
    names = [printable(classes.texts[index])[:20] for index in shown]
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right", parse_math=False)
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set_title(f"{printable(classes.name)}: rows by class", parse_math=False)
    axes.set(xlabel="predicted class", ylabel="true class")


def _draw_reliability(axes: Any, confidence: np.ndarray, is_right: np.ndarray) -> None:
    rows, claimed, actual = reliability(confidence, is_right)
    axes.axline((0, 0), slope=1, color="grey", linewidth=0.8, label="perfect")
    axes.vlines(claimed, *within_chance(claimed, rows), "0.85", lw=5, label="within chance")
    axes.plot(claimed, actual, "o-", label="model")
    axes.set(title=f"calibration on {len(is_right):,} rows", xlim=(0, 1.02), ylim=(0, 1.02))
    axes.set(xlabel="probability of the predicted class", ylabel="share that is right")
    axes.legend()
