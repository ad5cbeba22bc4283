"""Plots of how well confidence can be trusted."""

import numpy as np
from matplotlib.figure import Figure

from symbnn_apps._files.errors import InputError
from symbnn_apps._files.files import PathLike
from symbnn_apps._files.plots import save_figure
from symbnn_core.uncertainty import reliability


def plot_confidence(confidence: np.ndarray, right: np.ndarray, path: PathLike) -> None:
    """Draws a reliability diagram, and precision against the share of entities kept."""
    if not confidence.size:
        raise InputError("the model found no entities, so there is nothing to plot")
    figure = Figure(figsize=(9.5, 4.2), layout="constrained")
    diagram, curve = figure.subplots(1, 2)

    counts, claimed, actual = reliability(confidence, right)
    diagram.plot([0, 1], [0, 1], color="grey", linestyle="--", label="perfect")
    errors = np.sqrt(claimed * (1 - claimed) / counts)
    diagram.errorbar(claimed, actual, errors, fmt="o", capsize=2, label="a bin, ± standard error")
    diagram.set(title="Reliability", xlabel="Confidence", ylabel="Share of entities that are right")
    diagram.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    diagram.legend(loc="upper left")

    order = np.argsort(-confidence, kind="stable")
    kept = np.arange(1, len(order) + 1)
    precision = np.cumsum(right[order]) / kept
    curve.plot(kept / len(order), precision)
    for threshold in (0.5, 0.7, 0.9):
        if count := np.count_nonzero(confidence >= threshold):
            point = (count / len(order), precision[count - 1])
            curve.plot(*point, "o", label=f"confidence ≥ {threshold}")
    curve.set(title="Precision against coverage", ylabel="Precision", xlim=(0, 1.02))
    curve.set(xlabel="Share of entities kept, the most confident first")
    if confidence.max() >= 0.5:
        curve.legend(loc="lower left")
    for axes in (diagram, curve):
        axes.grid(alpha=0.3)
    save_figure(figure, path)
