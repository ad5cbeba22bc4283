"""Tables of 50 rows, beside scikit-learn's Gaussian process, and how much the seed matters.

    python benchmarks/regression/small_tables.py data/uci

Each trains on the first rows of the first standard split, and is scored on that split's test rows.
The spread is the range over the seeds of the intervals' median width, as a share of its mean.
"""

import argparse
import warnings

import numpy as np
from scipy import stats
from sklearn.preprocessing import StandardScaler
from suggestions import process

from symbnn_apps._tables.schema.training_set import split_sets
from symbnn_apps._training.monitored_fit import Monitor
from symbnn_apps.regression._default_fit import fit_model
from symbnn_apps.regression._experiments import uci

ROWS, SEEDS = 50, 3


def ours(training, test, seed):
    data, new = split_sets(training, test, targets=1)
    scores, found = fit_model(data, seed=seed, monitor=Monitor()).evaluate(new, intervals=True)
    return scores["log_likelihood"], scores["coverage_95"], np.median(found.upper - found.lower)


def peer(training, test):
    scaler = StandardScaler().fit(training)
    old, new = scaler.transform(training), scaler.transform(test)
    found = stats.norm(*process(old[:, :-1], old[:, -1], 0).predict(new[:, :-1], return_std=True))
    score = found.logpdf(new[:, -1]).mean() - np.log(scaler.scale_[-1])
    return score, np.mean(abs(found.cdf(new[:, -1]) - 0.5) < 0.475)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--table", nargs="+", default=["concrete", "yacht"])
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| Table | Default | Gaussian process | Spread |\n|---|---|---|---|")
    for table in args.table:
        ((training, test),) = uci.standard_splits(table, uci.load_table(args.folder, table), 1)
        runs = np.array([ours(training[:ROWS], test, seed) for seed in range(SEEDS)])
        cells = [f"{a:.2f} / {b:.2f}" for a, b, *_ in (runs.mean(0), peer(training[:ROWS], test))]
        spread = np.ptp(runs[:, 2]) / runs[:, 2].mean()
        print(f"| {table} | {' | '.join(cells)} | {spread:.0%} |", flush=True)


if __name__ == "__main__":
    main()
