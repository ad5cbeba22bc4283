"""The paper's toy experiment: four ways of fixing weights, on thirty points with a gap."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from symbnn_apps._files.files import PathLike
from symbnn_apps._training.monitored_fit import Monitor
from symbnn_apps._training.schedule import Schedule
from symbnn_apps.regression._experiments.paper import Fixing, Protocol, fit_and_predict

_POINTS = 30
_GAP, _EDGE = 0.75, 2.5
_LENGTH_SCALE = 0.2
_PROTOCOL = Protocol(
    (1, 50, 50, 1), "sigmoid", 0.05, Schedule(10_000, _POINTS, 1e-2, 1e-3), draws=300
)
_PANELS = {
    "No fixing": Fixing("none"),
    "Heavy, pruned": Fixing("heavy", "zero"),
    "Heavy, MAP values": Fixing("heavy", "map"),
    "Heavy, ±5": Fixing("heavy", scale=5.0, learn_scale=False),
}


def toy_data(seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns two columns: inputs on both sides of the gap, and a noisy Gaussian process."""
    rng = np.random.default_rng(seed)
    x = (rng.uniform(_GAP, _EDGE, _POINTS) * np.repeat([-1, 1], _POINTS // 2))[:, None]
    covariance = np.exp(-(((x - x.T) / _LENGTH_SCALE) ** 2) / 2)
    covariance += _PROTOCOL.noise**2 * np.eye(_POINTS)
    return x, np.linalg.cholesky(covariance) @ rng.standard_normal((_POINTS, 1))


def run_toy(
    seed: int, *, steps: int | None = None, logdir: PathLike | None = None
) -> tuple[Figure, dict[str, tuple[float, float]]]:
    """Returns the figure, and each panel's RMSE on the points and mean band width in the gap."""
    x, y = toy_data(seed)
    grid = np.linspace(-3.5, 3.5, 701)
    everywhere = np.vstack([x, grid[:, None]])
    figure = Figure(figsize=(10, 5.6), layout="constrained")
    panels = figure.subplots(2, 2, sharex=True, sharey=True).flat
    measures = {}
    for number, (axes, (title, fixing)) in enumerate(zip(panels, _PANELS.items(), strict=True), 1):
        monitor = Monitor(title, logdir and Path(logdir, f"panel-{number}"))
        found = fit_and_predict(
            _PROTOCOL.lasting(steps), fixing, x, y, everywhere, seed=seed, monitor=monitor
        )
        mean, lower, upper = np.array([found.mean, found.lower, found.upper])[:, _POINTS:, 0]
        rmse = np.sqrt(np.mean((found.mean[:_POINTS] - y) ** 2))
        measures[title] = float(rmse), float(np.mean((upper - lower)[np.abs(grid) < _GAP]))
        axes.fill_between(grid, lower, upper, alpha=0.25, linewidth=0, label="95% band")
        axes.plot(grid, mean, label="mean")
        axes.plot(x, y, "k.", label="training points")
        axes.set(title=title, xlim=grid[[0, -1]], ylim=(y.min() - 0.7, y.max() + 0.7))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure, measures
