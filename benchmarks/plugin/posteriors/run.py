"""Every posterior beside point weights, a deep ensemble and MC dropout, on and off the data.

    python benchmarks/plugin/posteriors/run.py DATA [TASK ...]

Finished runs are kept in results.jsonl under their task, method, settings, seed and split, so the
command resumes. After changing a task, a method or the library, delete the lines that it affects.
"""

import itertools
import json
import sys
import warnings
from pathlib import Path
from typing import Any

import keras
import methods
import numpy as np
import tasks

HERE = Path(__file__).parent
RESULTS = HERE / "results.jsonl"
SEEDS, TUNING_SEED, TUNING_SPLITS = range(3), 99, 2
TIMED = ("yacht", "digits")  # Concrete has yacht's network and steps, and so its costs.
NAMES = {
    "point": "Point weights",
    "point_ensemble": "Five point networks",
    "dropout": "MC dropout",
    "mean_field": "Mean-field",
    "ensemble": "`Ensemble` of five",
    "laplace": "`laplace`",
    "mcmc": "`mcmc`, five SGHMC chains",
}
TABLE_COLUMNS = {
    "test_nll": "Test NLL",
    "test_coverage": "Coverage",
    "unseen_nll": "Gap NLL",
    "unseen_coverage": "Coverage",
    "auroc": "AUROC",
}
DIGIT_COLUMNS = {
    "accuracy": "Accuracy",
    "nll": "NLL",
    "ece": "ECE",
    "auroc": "AUROC",
    "calibrated_nll": "NLL",
    "calibrated_ece": "ECE",
}


def measure(task: methods.Task, method: str, settings: dict, seed: int, number: int) -> dict:
    """Returns one run's scores, from the file if they are there."""
    own = {name: settings[name] for name in methods.settings_of(task, method)}
    key = [task.name, method, own, seed, number]
    lines = RESULTS.read_text("utf-8").splitlines() if RESULTS.exists() else []
    if kept := [scores for own_key, scores in map(json.loads, lines) if own_key == key]:
        return kept[0]
    keras.utils.set_random_seed(100 * seed + number)
    split = next(itertools.islice(task.splits(seed), number, None))
    is_timed = task.name in TIMED and seed == number == 0
    posterior, seconds = methods.fit(method, task, split, own, is_timed)
    if seed == TUNING_SEED:
        scores = {"validation": task.validation_nll(posterior, split)}
    else:
        scores = task.score(posterior, split)
    scores = {name: round(float(v), 4) for name, v in (scores | {"seconds": seconds}).items()}
    with RESULTS.open("a", encoding="utf-8") as file:
        print(json.dumps([key, scores]), file=file)
    return scores


def count_splits(task: methods.Task) -> int:
    return len(list(task.splits(0)))


def tune(task: methods.Task) -> dict[str, Any]:
    """Chooses each setting in turn by the NLL of validation rows, on a seed of its own."""
    settings: dict[str, Any] = {}
    splits = range(min(TUNING_SPLITS, count_splits(task)))
    for name, (method, *candidates) in methods.CANDIDATES.items():
        values = candidates[task.name == "digits"]
        losses = {
            value: sum(
                measure(task, method, settings | {name: value}, TUNING_SEED, n)["validation"]
                for n in splits
            )
            for value in values
            if len(values) > 1
        }
        settings[name] = min(losses, key=losses.__getitem__, default=values[0])
    return settings


def _cell(by_seed: np.ndarray, digits: int) -> str:
    return f"{by_seed.mean():.{digits}f} ± {by_seed.std(ddof=1):.{digits}f}".replace("-", "−")


def report(task: methods.Task) -> None:
    """Prints the chosen settings, and the task's figures for docs/library-benchmarks.md."""
    settings, is_digits = tune(task), task.name == "digits"
    columns = DIGIT_COLUMNS if is_digits else TABLE_COLUMNS
    titles = [*columns.values(), *["CPU s"] * (task.name in TIMED)]
    print(f"\n{settings}\n\n| {task.name.title()} | {' | '.join(titles)} |")
    print("|---|" + "--:|" * len(titles))
    for method, title in NAMES.items():
        runs = [
            [measure(task, method, settings, seed, n) for n in range(count_splits(task))]
            for seed in SEEDS
        ]
        by_seed = np.mean([[[run[c] for c in columns] for run in own] for own in runs], axis=1)
        cells = [_cell(column, 3 if is_digits else 2) for column in by_seed.T]
        cells += [f"{runs[0][0]['seconds']:.1f}"] * (task.name in TIMED)
        print(f"| {title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".* has no Bayesian layer")
    warnings.filterwarnings("ignore", module=".*methods")  # Short chains, which disagree.
    for name in sys.argv[2:] or ["yacht", "concrete", "digits"]:
        report(tasks.Digits() if name == "digits" else tasks.Table(name, Path(sys.argv[1])))
