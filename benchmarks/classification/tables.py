"""The classifier's defaults beside tuned logistic regression, a random forest and boosting.

    python benchmarks/classification/tables.py FOLDER {validation,test}

FOLDER holds adult-train.csv, adult-test.csv, german.csv, glass.csv, ionosphere.csv and phoneme.csv,
with no header and the class last. Run `validation` first: it picks each peer's settings for each
table. Finished runs are kept in results.json beside this file, the classifier's with the version
of its recipe.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import ParameterGrid, StratifiedKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from symbnn_apps.classification import BayesianClassifier
from symbnn_core.uncertainty import calibration_error

TABLES = ["german", "glass", "ionosphere", "phoneme", "adult"]
RESULTS = Path(__file__).with_name("results.json")
RECIPE_VERSION = 4  # Raise it when a change to the classifier moves its scores.
LEAST_PROBABILITY = 1e-3  # For the forest, whose votes may all go against the true class.
GRIDS = {
    "logistic": {"C": [0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 100]},
    "forest": {"min_samples_leaf": [1, 3, 8], "max_features": ["sqrt", 0.3]},
    "boosting": {"max_leaf_nodes": [4, 12, 48], "max_features": [0.3, 1.0]},
}


def splits(folder, table, part):
    """Yields training and scored rows. Three of six stratified folds validate, and three test.

    Adult validates on a sixth of its training file, and has a test file of its own.
    """

    def read(name):
        frame = pd.read_csv(folder / f"{name}.csv", header=None, skipinitialspace=True)
        frame = frame.rename(columns=lambda index: f"x{index}")
        return frame.iloc[:, :-1], frame.iloc[:, -1].astype(str).str.rstrip(".")

    X, y = read("adult-train" if table == "adult" else table)
    if (table, part) == ("adult", "test"):
        yield X, y, *read("adult-test")
        return
    folds = list(StratifiedKFold(6, shuffle=True, random_state=0).split(X, y))
    chosen = folds[:1] if table == "adult" else folds[:3] if part == "validation" else folds[3:]
    for rest, held in chosen:
        yield X.iloc[rest], y.iloc[rest], X.iloc[held], y.iloc[held]


def peer(name, settings):
    if name == "boosting":
        settings = {"max_iter": 500, "min_samples_leaf": 10, "l2_regularization": 1.0} | settings
        model = HistGradientBoostingClassifier(
            learning_rate=0.05, early_stopping=False, random_state=0, **settings
        )
    elif name == "forest":
        model = RandomForestClassifier(**{"n_estimators": 150} | settings, random_state=0)
    else:
        model = LogisticRegression(max_iter=1000, **settings)
    text = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = (text, make_column_selector(dtype_exclude="number"))
    return make_pipeline(make_column_transformer(columns, remainder=StandardScaler()), model)


def measures(probabilities, labels):
    """Scores probabilities against indices of classes."""
    probabilities = np.maximum(probabilities, 1e-15)
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    rows = np.log(probabilities[np.arange(len(labels)), labels])
    right = probabilities.argmax(axis=1) == labels
    return {
        "log_likelihood": rows.mean(),
        "standard_error": rows.std() / len(rows) ** 0.5,
        "accuracy": right.mean(),
        "ece": calibration_error(probabilities.max(axis=1), right),
    }


def run(model, folds, *, staged=False):
    """Scores the pooled predictions. If `staged`, boosting stops at its best number of trees."""
    stages, labels, start = [], [], time.process_time()
    for X, y, new, truth in folds:
        model.fit(X, y)
        labels.append(np.searchsorted(model.classes_, truth.to_numpy(str)))
        if staged:
            stages.append(list(model[-1].staged_predict_proba(model[0].transform(new))))
        else:
            stages.append([model.predict_proba(new)])
    stages = np.concatenate(stages, axis=1)
    if isinstance(model, Pipeline) and isinstance(model[-1], RandomForestClassifier):
        stages = np.maximum(stages, LEAST_PROBABILITY)
    found = [measures(stage, np.concatenate(labels)) for stage in stages]
    best = int(np.argmax([own["log_likelihood"] for own in found]))
    seconds = (time.process_time() - start) / len(folds)
    return found[best] | {
        "cpu_seconds": seconds,
        "settings": {"max_iter": best + 1} if staged else {},
    }


def tune(name, folds):
    runs = []
    for settings in ParameterGrid(GRIDS[name]):
        # A forest's settings rank alike with few trees, and the test has many.
        fewer = {"n_estimators": 40} if name == "forest" and len(folds[0][0]) > 10_000 else {}
        runs.append(run(peer(name, settings | fewer), folds, staged=name == "boosting"))
        runs[-1]["settings"] |= settings
    return max(runs, key=lambda own: own["log_likelihood"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("part", choices=["validation", "test"])
    parser.add_argument("--model", nargs="+", default=[*GRIDS, "network"])
    parser.add_argument("--table", nargs="+", default=TABLES)
    args = parser.parse_args()
    results = json.loads(RESULTS.read_text("utf-8")) if RESULTS.exists() else {}
    for table in args.table:
        folds = list(splits(args.folder, table, args.part))
        for name in args.model:
            key = f"{args.part} {table} {name}" + f" {RECIPE_VERSION}" * (name == "network")
            if key not in results:
                if name == "network":
                    results[key] = run(BayesianClassifier(missing="fill"), folds)
                elif args.part == "validation":
                    results[key] = tune(name, folds)
                else:
                    settings = results[f"validation {table} {name}"]["settings"]
                    more = {"n_estimators": 300} if name == "forest" else {}
                    results[key] = run(peer(name, settings | more), folds) | {"settings": settings}
                RESULTS.write_text(json.dumps(results, indent=1) + "\n", "utf-8")
            shown = [f"{v:.3f}" for v in results[key].values() if isinstance(v, float)]
            print(key, *shown, results[key]["settings"], flush=True)


if __name__ == "__main__":
    main()
