"""How many trials it takes to find a row in the best hundredth of a pool.

    python benchmarks/regression/suggestions.py data/uci [--figure docs/images/suggest.png]

Each search starts from 20 rows of the worse half, and tries five at a time, in the order given, up
to 60. A search that fails counts as 60. The peers are a Gaussian process with a Matérn kernel and a
length for each input: greedily by its mean, and by expected improvement, believing its own mean
within a batch. Finished runs are kept in suggestions.jsonl.
"""

import argparse
import itertools
import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from symbnn_apps.regression import BayesianRegressor
from symbnn_apps.regression._experiments import uci
from symbnn_apps.regression._experiments.results import RECIPE_VERSION

RESULTS = Path(__file__).with_name("suggestions.jsonl")
SIGNS = {"concrete": 1, "energy": -1, "power": 1}
START, BATCH, MOST = 20, 5, 60


def ours(x, y, pool, seed):
    return BayesianRegressor(random_state=seed).fit(x, y).suggest(pool, BATCH).index


def process(x, y, seed):
    lengths = kernels.Matern(np.ones(x.shape[1]), (0.1, 100), nu=2.5)
    kernel = kernels.ConstantKernel() * lengths + kernels.WhiteKernel(0.1, (1e-4, 1))
    return GaussianProcessRegressor(kernel, n_restarts_optimizer=2, random_state=seed).fit(x, y)


def greedy(x, y, pool, seed):
    return np.argsort(-process(x, stats.zscore(y), seed).predict(pool))[:BATCH]


def improvement(x, y, pool, seed):
    y, picks = stats.zscore(y), []
    model = process(x, y, seed)
    for _ in range(BATCH):
        mean, stddev = model.predict(pool, return_std=True)
        stddev = np.sqrt(np.maximum(stddev**2 - model.kernel_.k2.noise_level, 1e-12))
        z = (mean - model.predict(x).max()) / stddev
        gains = stddev * (z * stats.norm.cdf(z) + stats.norm.pdf(z))
        gains[picks] = -1
        picks.append(gains.argmax())
        x, y = np.vstack([x, pool[picks[-1]]]), np.append(y, mean[picks[-1]])
        model = GaussianProcessRegressor(model.kernel_, optimizer=None).fit(x, y)
    return picks


def search(choose, x, y, seed):
    is_best, rng = y >= np.quantile(y, 0.99), np.random.default_rng(seed)
    tried = rng.choice(np.flatnonzero(y < np.median(y)), START, replace=False)
    while len(tried) < START + MOST and not is_best[tried].any():
        left = np.setdiff1d(np.arange(len(y)), tried)
        tried = np.r_[tried, left[choose(x[tried], y[tried], x[left], seed)]]
    trials = is_best[tried].argmax() + 1 - START if is_best[tried].any() else MOST
    return {"trials": int(trials), "chance": (len(y) - START + 1) / (is_best.sum() + 1)}


def draw_figure(path):
    """Draws the manual's picture: twelve trials of a curve, and the three to try next."""
    from matplotlib.figure import Figure

    rng, pool = np.random.default_rng(0), np.linspace(0, 10, 201)[:, None]
    x = np.r_[np.linspace(0, 4, 8), np.linspace(7.5, 10, 4)]
    y = 60 + 25 * np.exp(-(((x - 5.5) / 2.5) ** 2)) + rng.normal(0, 1, 12)
    model, figure = BayesianRegressor().fit(x[:, None], y), Figure((6, 3), layout="constrained")
    found, picks, axes = model.predict_frame(pool), model.suggest(pool, 3), figure.subplots()
    axes.fill_between(pool[:, 0], found.y_lower, found.y_upper, alpha=0.2, label="95% interval")
    axes.plot(pool, found.y_mean)
    axes.plot(x, y, "k.", label="tried")
    axes.plot(pool[picks.index], picks.y_mean, "C3*", markersize=12, label="suggested")
    axes.set(xlabel="dose", ylabel="yield")
    axes.legend()
    figure.savefig(path, dpi=100)


def finished():
    return [*map(json.loads, RESULTS.read_text("utf-8").splitlines())] if RESULTS.exists() else []


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--table", nargs="+", choices=SIGNS, default=SIGNS)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--figure", help="draw the manual's picture here instead")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    if args.figure:
        draw_figure(args.figure)
        return
    for table in args.table:
        values = uci.load_table(args.folder, table)
        x, y = stats.zscore(values[:, :-1]), SIGNS[table] * values[:, -1]
        for seed, choose in itertools.product(range(args.seeds), (ours, greedy, improvement)):
            recipe = RECIPE_VERSION if choose is ours else 0
            run = {"table": table, "model": choose.__name__, "seed": seed, "recipe": recipe}
            if not any(run.items() <= kept.items() for kept in finished()):
                run |= search(choose, x, y, seed)
                with RESULTS.open("a", encoding="utf-8") as file:
                    print(json.dumps(run), file=file)
    runs = pd.DataFrame(finished()).groupby(["table", "model", "recipe"])
    print(runs[["trials", "chance"]].agg(["mean", "sem"]))


if __name__ == "__main__":
    main()
