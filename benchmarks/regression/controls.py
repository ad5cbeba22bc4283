"""Scores the default recipe and its rivals on the standard splits or on the gap splits.

    python benchmarks/regression/controls.py data/uci --model ensemble ngboost catboost
    python benchmarks/regression/controls.py data/uci --gaps --model default ensemble

Finished runs are kept in controls.json or gaps.json, so the command can be stopped and started
again. report.py tabulates them. The peers need `pip install ngboost catboost`, and no TensorFlow.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import peers

from symbnn_apps._tables.schema.training_set import split_sets
from symbnn_apps._training.devices import start_tensorflow
from symbnn_apps.regression._experiments import uci
from symbnn_apps.regression._experiments.catalogue import UCI_SHAPES
from symbnn_apps.regression._experiments.results import RECIPE_VERSION, KeptRuns

HERE = Path(__file__).parent
GAP_TABLES = ["concrete", "energy", "power", "yacht"]
PEERS = {"ngboost": peers.ngboost, "catboost": peers.catboost}


def network_scores(name: str, training: np.ndarray, test: np.ndarray, seed: int) -> dict:
    start_tensorflow()
    from point_ensemble import fit_point_ensemble

    from symbnn_apps._training.monitored_fit import Monitor
    from symbnn_apps.regression._default_fit import fit_model

    data, test_data = split_sets(training, test, targets=1)
    if name == "ensemble":
        model = fit_point_ensemble(data, seed)
    else:
        model = fit_model(data, seed=seed, monitor=Monitor())
    found, _ = model.evaluate(test_data, samples=uci.DRAWS)
    return {measure: found[measure] for measure in uci.MEASURES}


def peer_scores(name: str, training: np.ndarray, test: np.ndarray, seed: int) -> dict:
    y, predictive = test[:, -1], PEERS[name](training, test[:, :-1], seed)
    return {
        "rmse": np.sqrt(np.mean((predictive.mean() - y) ** 2)),
        "log_likelihood": predictive.logpdf(y).mean(),
        "coverage_95": np.mean(np.abs(predictive.cdf(y) - 0.5) <= 0.475),
    }


def measure(name: str, *split) -> dict:
    start = time.process_time()
    found = (peer_scores if name in PEERS else network_scores)(name, *split)
    return found | {"cpu_seconds": round(time.process_time() - start, 1)}


def main() -> None:
    parser = argparse.ArgumentParser(description="Rivals of the default regression recipe.")
    parser.add_argument("folder")
    parser.add_argument(
        "--model", nargs="+", choices=["default", "ensemble", *PEERS], required=True
    )
    parser.add_argument("--table", nargs="+", choices=UCI_SHAPES)
    parser.add_argument("--splits", type=int, default=5, help="how many standard splits")
    parser.add_argument("--gaps", action="store_true", help="run the gap splits instead")
    args = parser.parse_args()
    results = KeptRuns(HERE / ("gaps.json" if args.gaps else "controls.json"))
    for table in args.table or (GAP_TABLES if args.gaps else UCI_SHAPES):
        values = uci.load_table(args.folder, table)
        splits = list(
            uci.gap_splits(values) if args.gaps else uci.standard_splits(table, values, args.splits)
        )
        for name in args.model:
            recipe = None if name in PEERS else RECIPE_VERSION
            for split, rows in enumerate(splits):
                settings = {"table": table, "model": name, "split": split, "recipe": recipe}
                results.get(settings, measure, name, *rows, split)


if __name__ == "__main__":
    main()
