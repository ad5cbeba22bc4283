"""The standard benchmark: eight UCI tables on the splits of Hernández-Lobato and Adams (2015)."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from symbnn_apps._files.errors import InputError
from symbnn_apps._files.files import PathLike
from symbnn_apps._tables.reading.cells import all_numbers
from symbnn_apps._tables.reading.reader import read_table
from symbnn_apps._tables.schema.training_set import split_sets
from symbnn_apps.regression._default_fit import fit_model
from symbnn_apps.regression._experiments.catalogue import UCI_SHAPES
from symbnn_apps.regression._experiments.results import (
    RECIPE_VERSION,
    KeptRuns,
    Run,
    mean_and_error,
)

MEASURES = ("rmse", "log_likelihood", "coverage_95")
DRAWS = 1_000


def load_table(folder: PathLike, name: str) -> np.ndarray:
    """Reads `FOLDER/NAME.txt`, with its target last."""
    path = Path(folder, f"{name}.txt")
    values = all_numbers(read_table(path))
    if values.shape != UCI_SHAPES[name]:
        raise InputError(
            f"{path} has {values.shape} rows and columns, and the standard table {UCI_SHAPES[name]}"
        )
    return values[:, :-1] if name == "naval" else values  # Its second target is not used.


def standard_splits(
    name: str, values: np.ndarray, most: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yields the training and test rows of the first `most` splits."""
    random = np.random.RandomState(1)
    for _ in range(min(most, 5 if name == "protein" else 20)):
        shuffled, size = values[random.permutation(len(values))], round(0.9 * len(values))
        yield shuffled[:size], shuffled[size:]


def gap_splits(values: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yields a split for each input, whose test rows are its middle third (Foong et al., 2019)."""
    for column in values.T[:-1]:
        ordered = values[np.argsort(column, kind="stable")]
        low, middle, high = np.split(ordered, [len(values) // 3, 2 * len(values) // 3])
        yield np.vstack([low, high]), middle


def run_benchmark(
    tables: Mapping[str, np.ndarray],
    splits: int,
    results: KeptRuns,
    *,
    steps: int | None = None,
    logdir: PathLike | None = None,
) -> list[Run]:
    """Trains the default recipe on each split, and returns each table's `summary`."""
    from symbnn_apps._training.monitored_fit import Monitor

    def run(name: str, split: int, training: np.ndarray, test: np.ndarray) -> Run:
        data, test_data = split_sets(training, test, targets=1)
        monitor = Monitor(f"{name}, split {split}", logdir and Path(logdir, f"{name}-{split}"))
        model = fit_model(data, seed=split, steps=steps, monitor=monitor)
        scores, _ = model.evaluate(test_data, samples=DRAWS)
        return {measure: scores[measure] for measure in MEASURES}

    shared = {"steps": steps, "recipe": RECIPE_VERSION}
    return [
        summary(
            [
                results.get({"table": name, "split": split, **shared}, run, name, split, *rows)
                for split, rows in enumerate(standard_splits(name, values, splits))
            ]
        )
        for name, values in tables.items()
    ]


def summary(runs: Sequence[Run]) -> Run:
    """Returns `table`, `splits`, and each measure's mean with its standard error, `MEASURE_se`."""
    result = {"table": runs[0]["table"], "splits": len(runs)}
    for name in MEASURES:
        result[name], result[f"{name}_se"] = mean_and_error([run[name] for run in runs])
    return result
