"""What each command of `symbnn classify` does with its arguments."""

import argparse
import json
from typing import Any

import numpy as np

from symbnn_apps._cli import table_commands, table_output, table_predictions
from symbnn_apps._files.errors import InputError, note
from symbnn_apps._tables.reading.parquet import is_parquet
from symbnn_apps._tables.schema.classes import Classes
from symbnn_apps._tables.schema.columns import UNKNOWN
from symbnn_apps._tables.schema.schema import Inputs
from symbnn_apps.classification._model import Model
from symbnn_apps.classification._scores import scores

_MEASURES = {
    "accuracy": "accuracy",
    "log_likelihood": "log-likelihood",
    "ece": "ECE",
    "coverage_95": "95% coverage",
    "set_size": "set size",
}


def train(args: argparse.Namespace) -> None:
    """Trains a classifier, prints its columns and held-out score, and saves it."""
    if len(args.target) > 1:
        raise InputError("a classifier has one --target; train a model for each")
    data, hold_out, incomplete = table_commands.read_training_set(args, args.target, classes=True)
    from symbnn_apps.classification._held_out import fit_and_score

    classes = data.schema.classes
    assert classes is not None
    uses = [f"target ({len(classes.texts):,} classes)"]
    held_out = table_commands.train_and_save(args, data, hold_out, incomplete, fit_and_score, uses)
    if held_out is None:
        return
    network, linear = (scores(classes, own, held_out.labels) for own in held_out[1:])
    _print_scores({"network": network, "linear baseline": linear})
    losses = [_MEASURES[m] for m in ("accuracy", "log_likelihood") if network[m] < linear[m]]
    table_output.warn_of_losses(classes.name, losses)
    _plot(args.plot, classes, held_out.network, held_out.labels)


def predict(args: argparse.Namespace) -> None:
    """Writes a row of predictions for each row of the table."""

    def columns(model: Model, inputs: Inputs) -> dict[str, np.ndarray]:
        if args.level is not None and not model.is_conformal:
            raise InputError(f"--level sets conformal sets; train {args.model} with --conformal")
        labels = model.classes.values if is_parquet(args.out) else model.classes.texts
        level = args.level or 0.95
        return model.predicted_columns(inputs, labels, level, samples=args.samples, seed=args.seed)

    table_predictions.write_predictions(args, Model.load, columns)


def evaluate(args: argparse.Namespace) -> None:
    """Scores a classifier on a table that has its classes."""
    model, inputs, y = table_commands.read_labelled_rows(args, Model.load)
    labels = y[:, 0].astype(int)
    if unseen := np.count_nonzero(labels == UNKNOWN):
        known = ", ".join(model.classes.texts[:10]) + ", ..." * (len(model.classes.texts) > 10)
        found = f"{args.table}: rows of a class that training never saw: {unseen:,}"
        if unseen == len(labels):
            raise InputError(f"{found}, which is all of them; the model knows {known}")
        note(f"{found}; they count as wrong, and are left out of the log-likelihood")
    probabilities = model.predict(inputs, samples=args.samples, seed=args.seed).mean
    sets = model.sets(probabilities, 0.95) if model.is_conformal else None
    result = scores(model.classes, probabilities, labels, sets)
    if args.json:
        print(json.dumps(result))
    else:
        print(f"On {len(y):,} rows:")
        _print_scores({args.model: result})
    _plot(args.plot, model.classes, probabilities, labels)


def _print_scores(models: dict[str, dict[str, Any]]) -> None:
    """Prints each named model's scores, and then the first one's for each class."""
    first = next(iter(models.values()))
    measures = [measure for measure in _MEASURES if measure in first]
    rows = [(name, *(f"{own[m]:.3f}" for m in measures)) for name, own in models.items()]
    table_output.print_table([("model", *map(_MEASURES.get, measures)), *rows])
    print()
    rows = [("class", "rows", "precision", "recall")]
    for text, own in first["classes"].items():
        count, *shares = own.values()
        rows.append((text, f"{count:,}", *("-" if s is None else f"{s:.3f}" for s in shares)))
    table_output.print_table(rows)


def _plot(path: str | None, classes: Classes, probabilities: Any, labels: np.ndarray) -> None:
    if path is not None:
        from symbnn_apps.classification._figures import plot_predictions

        plot_predictions(path, classes, probabilities, labels)
