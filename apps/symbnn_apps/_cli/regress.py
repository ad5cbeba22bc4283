"""What each command of `symbnn regress` does with its arguments."""

import argparse
import functools
import json
from typing import Any

import numpy as np

from symbnn_apps._cli import table_commands, table_output, table_predictions
from symbnn_apps._files.errors import note
from symbnn_apps._tables.reading.cells import all_numbers
from symbnn_apps._tables.reading.table import quoted
from symbnn_apps._tables.reading.times import DURATION_UNITS
from symbnn_apps._tables.schema.schema import Schema
from symbnn_apps._training.devices import start_tensorflow
from symbnn_apps.regression import _outputs
from symbnn_apps.regression._experiments.catalogue import ENERGY_SCHEMES, UCI_SHAPES
from symbnn_apps.regression._experiments.results import Results
from symbnn_apps.regression._experiments.uci import load_table, run_benchmark
from symbnn_apps.regression._likelihoods import choose_likelihoods, ruled_out
from symbnn_apps.regression._model import Model, scores


def train(args: argparse.Namespace) -> None:
    """Trains a regressor, prints its columns and held-out score, and saves it."""
    data, hold_out, incomplete = table_commands.read_training_set(args, args.target)
    likelihoods = choose_likelihoods(data, args.likelihood)
    from symbnn_apps.regression._held_out import fit_and_score, two_valued

    for name in two_valued(data):
        note(
            f"warning: target {quoted(name)} has two values, and unless they are 0 and 1 its "
            "predictions can fall outside them; `symbnn classify` suits it better"
        )
    uses = [
        f"target ({'seconds, ' * (target.unit in DURATION_UNITS)}{likelihood.name} likelihood)"
        for target, likelihood in zip(data.schema.targets, likelihoods, strict=True)
    ]
    fit = functools.partial(fit_and_score, likelihood=args.likelihood)
    held_out = table_commands.train_and_save(args, data, hold_out, incomplete, fit, uses)
    if held_out is None:
        return
    network, linear = (scores(data.schema, summary, held_out.y) for summary in held_out[1:])
    _print_scores({"network": network, "linear baseline": linear})
    for name, own in network["targets"].items():
        other = linear["targets"][name]
        losses = ["RMSE"] * (own["rmse"] > other["rmse"])
        losses += ["log-likelihood"] * (own["log_likelihood"] < other["log_likelihood"])
        table_output.warn_of_losses(name, losses)
    _plot(args.plot, data.schema, held_out.network, held_out.y)


def predict(args: argparse.Namespace) -> None:
    """Writes a row of predictions for each row of the table."""
    columns = functools.partial(
        _outputs.predicted_columns,
        level=args.level,
        probabilities=args.quantiles,
        samples=args.samples,
        seed=args.seed,
    )
    table_predictions.write_predictions(args, Model.load, columns)


def evaluate(args: argparse.Namespace) -> None:
    """Scores a regressor on a table that has its targets."""
    model, inputs, y = table_commands.read_labelled_rows(args, Model.load)
    for name, likelihood, own in zip(
        model.schema.target_names(), model.likelihoods, y.T, strict=True
    ):
        if len(wrong := own[ruled_out(own, likelihood.name, likelihood.most)]):
            note(
                f"{args.table}: values of {quoted(name)} that its {likelihood.name} likelihood "
                f"cannot give: {len(wrong):,}, such as {wrong[0]:g}; they spoil the "
                "log-likelihood, so correct them or train with --likelihood real"
            )
    result, summary = _outputs.evaluate(
        model, inputs, y, intervals=bool(args.plot), samples=args.samples, seed=args.seed
    )
    if args.json:
        print(json.dumps(result))
    else:
        print(f"On {len(y):,} rows:")
        _print_scores({args.model: result})
    _plot(args.plot, model.schema, summary, y)


def _print_scores(models: dict[str, dict[str, Any]]) -> None:
    """Prints each named model's scores on each target."""
    rows = [("target", "model", "RMSE", "log-likelihood", "95% coverage")]
    for target in next(iter(models.values()))["targets"]:
        for model, own in models.items():
            rmse, log_likelihood, coverage = own["targets"][target].values()
            rows.append((target, model, f"{rmse:.6g}", f"{log_likelihood:.3f}", f"{coverage:.3f}"))
    table_output.print_table(rows, numbers_from=2)


def _plot(path: str | None, schema: Schema, summary: Any, y: np.ndarray) -> None:
    if path is not None:
        from symbnn_apps.regression._figures import plot_predictions

        plot_predictions(path, schema.target_names(), summary, y)


def toy(args: argparse.Namespace) -> None:
    """Draws the toy experiment's figure."""
    table_commands.check_plot(args.out)
    start_tensorflow()
    from symbnn_apps._files.plots import save_figure
    from symbnn_apps.regression._experiments.toy import run_toy

    figure, measures = run_toy(args.seed, steps=args.steps, logdir=args.logdir)
    save_figure(figure, args.out)
    note(f"saved {args.out}")
    rows = [(title, f"{rmse:.3f}", f"{width:.2f}") for title, (rmse, width) in measures.items()]
    table_output.print_table([("panel", "RMSE on the points", "band width in the gap"), *rows])


def energy(args: argparse.Namespace) -> None:
    """Runs the Energy experiment."""
    values, results = all_numbers(table_commands.read(args)), Results(args.results)
    schemes = list(dict.fromkeys(args.scheme or ENERGY_SCHEMES))
    seeds = list(dict.fromkeys(args.seed or range(6)))
    start_tensorflow()
    from symbnn_apps.regression._experiments.energy import run_energy

    runs = run_energy(values, schemes, seeds, results, steps=args.steps, logdir=args.logdir)
    if args.json:
        print(json.dumps(runs))
        return

    def cell(scheme: str, measure: str) -> str:
        own = [run[measure] for run in runs if run["scheme"] == scheme]
        return table_output.with_error(np.mean(own), np.std(own, ddof=1) if len(own) > 1 else None)

    rows = [(scheme, cell(scheme, "rmse"), cell(scheme, "lpp")) for scheme in schemes]
    table_output.print_table([("scheme", "RMSE ± sd", "LPP ± sd"), *rows])


def benchmark(args: argparse.Namespace) -> None:
    """Runs the standard benchmark."""
    tables = {name: load_table(args.folder, name) for name in args.table or UCI_SHAPES}
    results = Results(args.results)
    start_tensorflow()
    found = run_benchmark(tables, args.splits, results, steps=args.steps, logdir=args.logdir)
    if args.json:
        print(json.dumps(found))
        return
    specs = {"rmse": ".3g", "log_likelihood": ".3f", "coverage_95": ".3f"}
    rows = [
        (
            s["table"],
            s["splits"],
            *(table_output.with_error(s[m], s[f"{m}_se"], specs[m]) for m in specs),
        )
        for s in found
    ]
    header = ("table", "splits", "RMSE ± se", "log-likelihood ± se", "95% coverage ± se")
    table_output.print_table([header, *rows])
