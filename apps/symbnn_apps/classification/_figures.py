"""The figure of which classes are confused, and of calibration."""

import warnings

import numpy as np
from matplotlib.figure import Figure

from symbnn_apps._files.errors import printable
from symbnn_apps._files.files import PathLike
from symbnn_apps._files.plots import save_figure
from symbnn_apps._tables.schema.classes import Classes
from symbnn_core.uncertainty import reliability

_MOST_CLASSES = 12


def plot_predictions(
    path: PathLike, classes: Classes, probabilities: np.ndarray, labels: np.ndarray
) -> None:
    """Writes a confusion matrix of the twelve commonest classes, and a reliability diagram."""
    figure = Figure(figsize=(10, 4.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    predicted = probabilities.argmax(axis=1)
    sizes = np.bincount(labels[labels >= 0], minlength=len(classes.texts))
    shown = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_CLASSES])
    counts = (labels == shown[:, None]).astype(float) @ (predicted[:, None] == shown)
    shares = counts / np.maximum(sizes[shown, None], 1)
    left.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shares[row, column] > 0.5 else "black"
        left.text(column, row, f"{count:.0f}", ha="center", va="center", color=colour)
    names = [printable(classes.texts[index])[:20] for index in shown]
    left.set_xticks(range(len(names)), names, rotation=45, ha="right", parse_math=False)
    left.set_yticks(range(len(names)), names, parse_math=False)
    left.set_title(f"{printable(classes.name)}: rows by class", parse_math=False)
    left.set(xlabel="predicted class", ylabel="true class")

    rows, claimed, actual = reliability(probabilities.max(axis=1), predicted == labels)
    right.axline((0, 0), slope=1, color="grey", linewidth=0.8, label="perfect")
    chance = 1.96 * np.sqrt(np.maximum(claimed * (1 - claimed), 0) / rows)
    right.vlines(claimed, claimed - chance, claimed + chance, "0.85", lw=5, label="within chance")
    right.plot(claimed, actual, "o-", label="model")
    right.set(title=f"calibration on {len(labels):,} rows", xlim=(0, 1.02), ylim=(0, 1.02))
    right.set(xlabel="probability of the predicted class", ylabel="share that is right")
    right.legend()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # A name may be in a script that the font lacks.
        save_figure(figure, path)
