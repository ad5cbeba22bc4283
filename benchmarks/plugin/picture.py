"""The README's picture: four posteriors on the toy problem, with seed 0, chosen before any run.

    python benchmarks/plugin/picture.py

All four have the same network, noise level and empirical-Bayes prior, and no mask. The three that
are trained get the same optimiser. The dashed band is the exact posterior of the Gaussian process
that made the data. Panels are kept in results/picture.json under their settings.
"""

# ruff: noqa: E402
import dataclasses
import json
import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

from symbnn_apps._training.devices import start_tensorflow

start_tensorflow()

import keras

import tfp_symbnn as sb
from symbnn_apps._training.monitored_fit import Monitor
from symbnn_apps._training.schedule import Schedule
from symbnn_apps._training.steps import train
from symbnn_apps.regression._experiments.toy import toy_data

HERE = Path(__file__).parent
RESULTS = HERE / "results" / "picture.json"
SEED, SIZES, NOISE, LENGTH_SCALE, MEMBERS = 0, (1, 20, 20, 1), 0.05, 0.2, 4
PRIOR, LOSS = sb.EmpiricalBayes(), sb.GaussianNLL(NOISE)
X, Y = (array.astype("float32") for array in toy_data(SEED))
GRID = np.linspace(-3.2, 3.2, 161, dtype="float32")[:, None]
SCHEDULE = Schedule(20_000, len(X), 1e-2, 1e-3, warmup=0.3, xla=True)
NUTS = {"warmup": 200, "num_samples": 150, "max_tree_depth": 10, "target_acceptance": 0.8}


def network(member: int = 0) -> keras.Model:
    options = {"activation": "tanh", "scheme": "none", "prior": PRIOR, "seed": SEED + member}
    return sb.mlp(SIZES, num_data=len(X), **options)


def trained(model: keras.Model, kind: str, schedule: Schedule = SCHEDULE) -> keras.Model:
    train(model, LOSS, (X, Y), schedule, seed=SEED, monitor=Monitor(), kind=kind)
    return model


def mean_field(member: int = 0) -> keras.Model:
    return trained(sb.MonteCarlo(network(member), 4), f"member {member}").model


def ensemble() -> keras.Model:
    return sb.Ensemble([mean_field(member) for member in range(MEMBERS)])


def laplace() -> keras.Model:
    """Trains point weights to a mode of the posterior that `mcmc` samples."""

    def penalty(weights):
        squares, count = keras.ops.sum(weights**2), np.prod(weights.shape)
        return (PRIOR.alpha + count / 2) * keras.ops.log(PRIOR.beta + squares / 2) / len(X)

    keras.utils.set_random_seed(SEED)
    options = {"kernel_regularizer": penalty, "bias_regularizer": penalty}
    hidden = [keras.layers.Dense(width, "tanh", **options) for width in SIZES[1:-1]]
    model = keras.Sequential([keras.Input([1]), *hidden, keras.layers.Dense(1, **options)])
    trained(model, "point", dataclasses.replace(SCHEDULE, warmup=0))
    return sb.laplace(model, X, Y, likelihood=LOSS, prior=PRIOR, verbose=False)


def mcmc() -> keras.Model:
    return sb.mcmc(network(), X, Y, likelihood=LOSS, seed=SEED, verbose=False, **NUTS)


PANELS = {"Mean-field": mean_field, "Ensemble": ensemble, "laplace": laplace, "mcmc": mcmc}


def panel(title: str) -> dict:
    """Returns the saved panel with these settings, and first makes it if there is none."""
    key = repr((title, SEED, SIZES, PRIOR, NUTS if title == "mcmc" else SCHEDULE))
    panels = json.loads(RESULTS.read_text(encoding="utf-8")) if RESULTS.exists() else {}
    if key not in panels:
        started = time.process_time()
        posterior = PANELS[title]()
        seconds = time.process_time() - started
        found = sb.predict(posterior, np.vstack([X, GRID]), likelihood=LOSS, num_samples=600)
        curves = np.hstack([found.mean, found.lower, found.upper])[len(X) :]
        panels[key] = {
            "seconds": round(seconds),
            "rmse": float(np.sqrt(np.mean((found.mean[: len(X)] - Y) ** 2))),
            "diagnostics": dataclasses.asdict(posterior.diagnostics) if title == "mcmc" else None,
            "curves": curves.T.astype(float).round(3).tolist(),
        }
        RESULTS.write_text(json.dumps(panels) + "\n", encoding="utf-8")
    return panels[key]


def exact_band() -> np.ndarray:
    def kernel(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.exp(-(((a.astype(float) - b.T) / LENGTH_SCALE) ** 2) / 2)

    gains = np.linalg.solve(kernel(X, X) + NOISE**2 * np.eye(len(X)), kernel(X, GRID))
    variance = 1 + NOISE**2 - np.sum(gains * kernel(X, GRID), axis=0)
    return np.transpose(stats.norm.interval(0.95, gains.T @ Y[:, 0], np.sqrt(variance)))


def main() -> None:
    figure = Figure(figsize=(10, 5.6), layout="constrained")
    axes_of = figure.subplots(2, 2, sharex=True, sharey=True).flat
    for axes, title in zip(axes_of, PANELS, strict=True):
        found = dict(panel(title))
        mean, lower, upper = found.pop("curves")
        print(title, found)
        axes.fill_between(GRID[:, 0], lower, upper, alpha=0.25, linewidth=0, label="95% band")
        axes.plot(GRID, mean, label="mean")
        dashed, _ = axes.plot(GRID, exact_band(), "--", color="0.45", linewidth=0.7)
        dashed.set_label("95% band of the process that made the data")
        axes.plot(X, Y, "k.", label="training points")
        axes.set(title=title, xlim=GRID[[0, -1], 0], ylim=(-6, 8))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.savefig(HERE.parents[1] / "docs" / "images" / "posteriors.png", dpi=110)


if __name__ == "__main__":
    main()
