"""What each command of `symbnn regress` does with its arguments."""

import argparse
import functools
import json
from typing import Any

import numpy as np

from symbnn_apps._cli import table_commands, table_output, table_predictions
from symbnn_apps._cli.options import chosen
from symbnn_apps._files.errors import note
from symbnn_apps._files.guard import check_outputs
from symbnn_apps._tables.reading.cells import all_numbers
from symbnn_apps._tables.reading.table import quoted
from symbnn_apps._tables.reading.times import DURATION_UNITS
from symbnn_apps._tables.schema.training_set import EncodedRows
from symbnn_apps._training.devices import start_tensorflow
from symbnn_apps.regression._default_fit import fit_model
from symbnn_apps.regression._experiments.catalogue import ENERGY_SCHEMES, UCI_SHAPES
from symbnn_apps.regression._experiments.results import KeptRuns
from symbnn_apps.regression._experiments.uci import load_table, run_benchmark
from symbnn_apps.regression._figures import plot_predictions
from symbnn_apps.regression._likelihood_choice import choose_likelihoods, warn_of_two_values
from symbnn_apps.regression._loading import load_regressor
from symbnn_apps.regression._model.likelihoods import ruled_out
from symbnn_apps.regression._model.scores import scores
from symbnn_apps.regression._suggestions import suggested_rows


def train(args: argparse.Namespace) -> None:
    """Trains a regressor, prints its columns and held-out score, and saves it."""

    def plan(data: EncodedRows) -> tuple[Any, list[str]]:
        likelihoods = choose_likelihoods(data, args.likelihood)
        warn_of_two_values(data, lambda text: note(f"warning: {text}"), "`symbnn classify`")
        uses = [
            f"target ({'seconds, ' * (target.unit in DURATION_UNITS)}{likelihood.name} likelihood)"
            for target, likelihood in zip(data.schema.targets, likelihoods, strict=True)
        ]
        return functools.partial(fit_model, likelihood=args.likelihood, like=likelihoods), uses

    if (trial := table_commands.train(args, plan)) is None:
        return
    from symbnn_apps.regression._linear import baseline

    model, training, test = trial
    predicted = model.predict(test.inputs, test.y, level=0.95), baseline(training, test)
    network, linear = (scores(model.schema, summary, test.y) for summary in predicted)
    _print_scores({"network": network, "linear baseline": linear})
    for name, own in network["targets"].items():
        other = linear["targets"][name]
        losses = ["RMSE"] * (own["rmse"] > other["rmse"])
        losses += ["log-likelihood"] * (own["log_likelihood"] < other["log_likelihood"])
        table_output.warn_of_losses(name, losses)
    if args.plot:
        plot_predictions(args.plot, model.schema.target_names(), predicted[0], test.y)


def predict(args: argparse.Namespace) -> None:
    """Writes a row of predictions for each row of the table."""
    table_predictions.write_predictions(
        args, load_regressor, level=args.level, probabilities=args.quantiles
    )


def suggest(args: argparse.Namespace) -> None:
    """Writes the table's rows that are most worth trying, with their predictions."""
    choice = chosen(args, "count", "minimise", "target", "seed")
    table_predictions.write_predictions(
        args,
        load_regressor,
        functools.partial(suggested_rows, **choice),
        level=args.level,
        probabilities=args.quantiles,
    )


def evaluate(args: argparse.Namespace) -> None:
    """Scores a regressor on a table that has its targets."""
    model, data = table_commands.read_labelled_rows(args, load_regressor)
    names = model.schema.target_names()
    for name, likelihood, own in zip(names, model.likelihoods, data.y.T, strict=True):
        if len(wrong := own[ruled_out(own, likelihood.name, likelihood.most)]):
            note(
                f"{args.table}: values of {quoted(name)} that its {likelihood.name} likelihood "
                f"cannot give: {len(wrong):,}, such as {wrong[0]:g}; they spoil the "
                "log-likelihood, so correct them or train with --likelihood real"
            )
    result, summary = model.evaluate(
        data, intervals=bool(args.plot), samples=args.samples, seed=args.seed
    )
    table_commands.print_result(args, result, _print_scores)
    if args.plot:
        plot_predictions(args.plot, names, summary, data.y)


def _print_scores(models: dict[str, dict[str, Any]]) -> None:
    """Prints each named model's scores on each target."""
    rows = [("target", "model", "RMSE", "log-likelihood", "95% coverage")]
    for target in next(iter(models.values()))["targets"]:
        for model, own in models.items():
            rmse, log_likelihood, coverage = own["targets"][target].values()
            rows.append((target, model, f"{rmse:.6g}", f"{log_likelihood:.3f}", f"{coverage:.3f}"))
    table_output.print_table(rows, numbers_from=2)


def toy(args: argparse.Namespace) -> None:
    """Draws the toy experiment's figure."""
    check_outputs([args.out], [], force=args.force, folders=[args.logdir])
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
    check_outputs([args.results], [args.table], force=True, folders=[args.logdir])
    values, results = all_numbers(table_commands.read(args)), KeptRuns(args.results)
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
    files = [f"{args.folder}/{name}.txt" for name in UCI_SHAPES]
    check_outputs([args.results], files, force=True, folders=[args.logdir])
    tables = {name: load_table(args.folder, name) for name in args.table or UCI_SHAPES}
    results = KeptRuns(args.results)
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
