"""The paper's Energy experiment: nine ways of fixing weights, and our default trainer."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from symbnn_apps._files.errors import InputError
from symbnn_apps._files.files import PathLike
from symbnn_apps._tables.schema.training_set import split_sets
from symbnn_apps._training.monitored_fit import Monitor
from symbnn_apps._training.schedule import Schedule
from symbnn_apps.regression._default_fit import fit_model
from symbnn_apps.regression._experiments.paper import Fixing, Protocol, fit_and_predict
from symbnn_apps.regression._experiments.results import RECIPE_VERSION, KeptRuns, Run

_FEATURES, _TARGETS = 8, 2
_TRAINING_SHARE = 0.8
_PROTOCOL = Protocol((8, 50, 50, 2), "tanh", 0.1, Schedule(10_000, 512, 1e-2, 3e-3), draws=1_000)
_FIXINGS = {
    "HF": Fixing("heavy", scale=1.0),
    "LF": Fixing("light", scale=4.0),
    "HP": Fixing("heavy", "zero"),
    "LP": Fixing("light", "zero"),
    "HMAP": Fixing("heavy", "map"),
    "LMAP": Fixing("light", "map"),
    "HRF": Fixing("heavy_random", scale=1.0),
    "LRF": Fixing("light_random", scale=4.0),
    "Vanilla": Fixing("none"),
}


def run_energy(
    values: np.ndarray,
    schemes: Sequence[str],
    seeds: Sequence[int],
    results: KeptRuns,
    *,
    steps: int | None = None,
    logdir: PathLike | None = None,
) -> list[Run]:
    """Runs each scheme on each seed's split of a table of eight features and two targets.

    Returns:
        For each run `scheme`, `seed`, and the test `rmse` and `lpp`. These are in standardised
        units and averaged over the targets.
    """
    if values.shape[1] != _FEATURES + _TARGETS or len(values) < 10:
        raise InputError(
            "the Energy table has 768 rows of eight features and two targets, and this one has "
            f"{len(values)} rows of {values.shape[1]} columns"
        )
    return [
        results.get(
            {"scheme": scheme, "seed": seed, "steps": steps}
            | ({} if scheme in _FIXINGS else {"recipe": RECIPE_VERSION}),
            _run,
            values,
            scheme,
            seed,
            steps,
            logdir,
        )
        for seed in seeds
        for scheme in schemes
    ]


def _run(
    values: np.ndarray, scheme: str, seed: int, steps: int | None, logdir: PathLike | None
) -> Run:
    order = np.random.default_rng(seed).permutation(len(values))
    training, test = np.split(values[order], [round(_TRAINING_SHARE * len(values))])
    centre, spread = training.mean(axis=0), training.std(axis=0)
    if not spread.all():
        raise InputError("the Energy table has no constant column, and this one has")
    training, test = (training - centre) / spread, (test - centre) / spread
    monitor = Monitor(f"{scheme}, seed {seed}", logdir and Path(logdir, f"{scheme}-{seed}"))
    if scheme not in _FIXINGS:
        data, test_data = split_sets(training, test, _TARGETS)
        model = fit_model(data, seed=seed, steps=steps, monitor=monitor)
        scores, _ = model.evaluate(test_data, samples=_PROTOCOL.draws, seed=seed)
        return {"rmse": scores["rmse"], "lpp": scores["log_likelihood"]}
    x, y = np.hsplit(training, [_FEATURES])
    test_x, test_y = np.hsplit(test, [_FEATURES])
    prediction = fit_and_predict(
        _PROTOCOL.lasting(steps), _FIXINGS[scheme], x, y, test_x, test_y, seed=seed, monitor=monitor
    )
    rmse = np.sqrt(np.mean((prediction.mean - test_y) ** 2, axis=0)).mean()
    return {"rmse": float(rmse), "lpp": float(np.asarray(prediction.log_likelihood).mean())}
