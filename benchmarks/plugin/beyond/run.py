"""`laplace`'s default beyond the training rows, beside ensembles of five networks, and its cost.

    python benchmarks/plugin/beyond/run.py DATA [--part dev] [TASK ...]

The tasks are curves, gaps, digits, shifts, time and memory. Trained networks are kept in the folder
that SYMBNN_NETWORKS names, or else in a temporary one.
"""

import argparse
import collections
import subprocess
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cases
import keras
import numpy as np
from scipy import optimize, special, stats

from symbnn_core.uncertainty import calibration_error
from tfp_symbnn import Ensemble, laplace, predict

MEMBERS, DECAYS = 5, (1e-5, 1e-4, 1e-3)


def table(titles: str, rows: Iterable[tuple[Any, Iterable[float]]], digits: int = 2) -> None:
    print(f"\n| {titles} |\n|---|" + "--:|" * titles.count("|"))
    for name, values in rows:
        cells = (f"{value:.{digits}f}".replace("-", "−") for value in values)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def scores(posterior: keras.Model, sets: Iterable[cases.Rows]) -> np.ndarray:
    """Returns for each set of rows the coverage, the intervals' width and the log-likelihood."""
    xs, ys = zip(*sets, strict=True)
    y, ends = np.concatenate(ys), np.cumsum(list(map(len, ys)))[:-1]
    p = predict(posterior, np.concatenate(xs), y)
    each = np.hstack([(p.lower <= y) & (y <= p.upper), p.upper - p.lower, p.log_likelihood])
    return np.array([part.mean(axis=0) for part in np.split(each, ends)])


def curves(part: str, _: Path) -> None:
    """Each cell is a mean over eight curves. "Alone" has the same prior, given explicitly."""
    found = collections.defaultdict(list)
    for case in cases.curves(part):
        model = case.trained()
        default = laplace(model, *case.train, verbose=False)
        alone = laplace(model, *case.train, prior=default.prior_stddev, verbose=False)
        ours, theirs = (scores(p, case.others.values()) for p in (default, alone))
        kind = "Bayesian layers" if case.recipe.network is cases.bayesian_curve else "Point weights"
        name = f"{kind}, {case.recipe.arguments[0]}"
        found[name].append([*ours[:, 0], ours[0, 1] / theirs[0, 1], *theirs[:, 0]])
    titles = "Coverage | Inside | Near | Far | Width inside ÷ alone | Alone: inside | Near | Far"
    table(titles, ((name, np.mean(own, axis=0)) for name, own in found.items()))
    each = np.concatenate(list(found.values()))[:, :4]
    table(
        "One curve | Inside | Near | Far | Width", [("Least", each.min(0)), ("Most", each.max(0))]
    )


def ensemble_scores(case: cases.Case) -> np.ndarray:
    """Scores a Gaussian with the members' mean and spread, and the noise that suits held rows."""
    members = [case.trained(number) for number in range(MEMBERS)]
    outputs = {k: np.array([m(x) for m in members]) for k, (x, _) in case.others.items()}

    def score(name: str, log_noise: float) -> list[float]:
        errors = case.others[name][1] - outputs[name].mean(axis=0)
        stddev = np.hypot(outputs[name].std(axis=0, ddof=1), np.exp(log_noise))
        return [np.mean(abs(errors) <= 1.96 * stddev), stats.norm.logpdf(errors, 0, stddev).mean()]

    best = optimize.minimize_scalar(lambda own: -score("held", own)[1], bounds=(-7, 1)).x
    return np.array([score(name, best) for name in case.others])


def gaps(part: str, folder: Path) -> None:
    """Both get the weight decay that suits the ensemble's held rows, in two of the dev cases."""

    def held(name: str, decay: float) -> float:
        first, second, *_ = cases.gaps("dev", folder, name, decay)
        return ensemble_scores(first)[0, 1] + ensemble_scores(second)[0, 1]

    def row(name: str) -> tuple[str, np.ndarray]:
        decay, found = max(DECAYS, key=lambda own: held(name, own)), []
        for case in cases.gaps(part, folder, name, decay):
            posterior = laplace(case.trained(), *case.train, verbose=False)
            ours = scores(posterior, case.others.values())[:, ::2]
            found.append(np.r_[ours[::-1].ravel(), ensemble_scores(case)[::-1].ravel()])
        return name.title(), np.mean(found, axis=0)

    columns = "gap: coverage | Log-likelihood | Elsewhere: coverage | Log-likelihood"
    table(f"Table | `laplace`, {columns} | Ensemble, {columns}", map(row, cases.TABLES))


def digits(part: str, _: Path) -> None:
    """The ensemble gets the temperature that suits held rows."""

    def rows(kind: str, decay: float) -> Iterable[tuple[str, list[float]]]:
        case = cases.digits(part, kind, decay)
        members = [case.trained(number) for number in range(MEMBERS)]
        together = Ensemble(members)
        one, five = (laplace(m, *case.train, verbose=False) for m in (members[0], together))

        def pooled(x: np.ndarray, temperature: float) -> np.ndarray:
            return special.softmax(np.float64(together(x)) / temperature, axis=-1).mean(axis=1)

        def score(p: np.ndarray, y: np.ndarray) -> list[float]:
            error = calibration_error(p.max(axis=1), p.argmax(axis=1) == y)
            return [np.log(p[np.arange(len(y)), y]).mean(), error]

        x, y = case.others["held"]
        best = optimize.minimize_scalar(lambda t: -score(pooled(x, t), y)[0], bounds=(0.3, 5)).x
        for name, chances in {
            "one network": lambda x: special.softmax(np.float64(members[0](x)), axis=-1),
            "its `laplace`": lambda x: predict(one, x).mean,
            "five networks": lambda x: pooled(x, best),
            "their `laplace`": lambda x: predict(five, x).mean,
        }.items():
            sets = [case.others[key] for key in ("plain", "rotated")]
            yield f"{kind.title()}, {name}", [v for x, y in sets for v in score(chances(x), y)]

    found = (row for kind in ("convolutional", "dense") for row in rows(kind, 3e-4))
    table("Digits | Plain: log-likelihood | ECE | Rotated: log-likelihood | ECE", found, 3)


def shifts(part: str, _: Path) -> None:
    def row(name: str, case: cases.Case) -> tuple[str, np.ndarray]:
        posterior = laplace(case.trained(), *case.train, verbose=False)
        found = scores(posterior, case.others.values())[:, :2].ravel()
        return f"{name}: {posterior.form} over {len(posterior.covered)} layers", found

    chosen = {f"LSTM, {rows:,} rows": cases.series(part, rows) for rows in (500, 6000)}
    chosen["Token ids"] = cases.tokens(part)
    table("Model | Coverage | Width | After the shift | Width", map(row, chosen, chosen.values()))


def times(part: str, folder: Path) -> None:
    """Training is plain `fit`, for as many steps as the other tasks take."""

    def row(name: str, case: cases.Case) -> tuple[str, list[float]]:
        recipe, start = case.recipe, time.process_time()
        epochs = round(recipe.steps * recipe.batch_size / len(case.train[0]))
        model = recipe.compiled()
        model.fit(*case.train, batch_size=recipe.batch_size, epochs=epochs, verbose=0)
        middle = time.process_time()
        laplace(model, *case.train, verbose=False)
        seconds = [middle - start, time.process_time() - middle]
        return f"{name}, {epochs} epochs", [*seconds, seconds[1] / seconds[0]]

    chosen = {
        "Curve": next(cases.curves(part)),
        "Power": next(cases.gaps(part, folder, "power", 1e-4)),
        **{f"Digits, {k}": cases.digits(part, k, 3e-4) for k in ("convolutional", "dense")},
        **{f"LSTM, {rows:,} rows": cases.series(part, rows) for rows in (500, 6000)},
    }
    table("CPU seconds | `fit` | `laplace` | Ratio", map(row, chosen, chosen.values()))


def peak_megabytes(rows: int) -> float:
    """Of a process that fits an 8-256-256-1 network's posterior."""
    hidden = [keras.layers.Dense(256, "relu") for _ in range(2)]
    model = keras.Sequential([keras.Input([8]), *hidden, keras.layers.Dense(1)])
    x = np.random.default_rng(0).standard_normal((rows, 8), "float32")
    laplace(model, x, np.sin(x[:, :1]), likelihood="mse", verbose=False)
    # `getrusage` would count the peak of the parent process too.
    status = Path("/proc/self/status").read_text(encoding="utf-8")
    return int(status.split("VmHWM:")[1].split()[0]) / 1000


def memory(*_: Any) -> None:
    def row(rows: int) -> tuple[str, list[float]]:
        command = [sys.executable, "-c", f"import run; print(run.peak_megabytes({rows}))"]
        return f"{rows:,}", [float(subprocess.check_output(command, cwd=Path(__file__).parent))]

    table("Rows | Peak MB", map(row, (5_000, 50_000, 500_000)), 0)


TASKS = {f.__name__: f for f in (curves, gaps, digits, shifts, memory)} | {"time": times}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("tasks", nargs="*", default=list(TASKS))
    parser.add_argument("--part", choices=("dev", "test"), default="test")
    arguments = parser.parse_intermixed_args()
    for task in arguments.tasks:
        TASKS[task](arguments.part, arguments.data)
