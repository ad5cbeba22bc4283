"""What each command of `symbnn classify` does with its arguments."""

import argparse
from typing import Any

import numpy as np

from symbnn_apps._cli import table_commands, table_output, table_predictions
from symbnn_apps._files.errors import InputError, note
from symbnn_apps._tables.reading.parquet import is_parquet
from symbnn_apps._tables.schema.columns import UNKNOWN
from symbnn_apps._tables.schema.training_set import EncodedRows
from symbnn_apps.classification._figures import plot_predictions
from symbnn_apps.classification._model import ClassificationModel, load_classifier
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
    from symbnn_apps.classification._default_fit import fit_model
    from symbnn_apps.classification._linear import baseline

    def plan(data: EncodedRows) -> tuple[Any, list[str]]:
        return fit_model, [f"target ({data.schema.locations:,} classes)"]

    if (trial := table_commands.train(args, plan, classes=True)) is None:
        return
    model, training, test = trial
    predicted = model.predict(test.inputs).mean, baseline(training, test)
    network, linear = (scores(model.classes, own, test.labels) for own in predicted)
    _print_scores({"network": network, "linear baseline": linear})
    losses = [_MEASURES[m] for m in ("accuracy", "log_likelihood") if network[m] < linear[m]]
    table_output.warn_of_losses(model.classes.name, losses)
    if args.plot:
        plot_predictions(args.plot, model.classes, predicted[0], test.labels)


def predict(args: argparse.Namespace) -> None:
    """Writes a row of predictions for each row of the table."""

    def load(path: str) -> ClassificationModel:
        model = load_classifier(path)
        if args.level is not None and not model.is_conformal:
            raise InputError(f"--level sets conformal sets; train {path} with --conformal")
        return model

    level, as_text = args.level or 0.95, not is_parquet(args.out)
    table_predictions.write_predictions(args, load, level=level, as_text=as_text)


def evaluate(args: argparse.Namespace) -> None:
    """Scores a classifier on a table that has its classes."""
    model, data = table_commands.read_labelled_rows(args, load_classifier)
    labels = data.labels
    if unseen := np.count_nonzero(labels == UNKNOWN):
        known = ", ".join(model.classes.texts[:10]) + ", ..." * (len(model.classes.texts) > 10)
        found = f"{args.table}: rows of a class that training never saw: {unseen:,}"
        if unseen == len(labels):
            raise InputError(f"{found}, which is all of them; the model knows {known}")
        note(f"{found}; they count as wrong, and are left out of the log-likelihood")
    probabilities = model.predict(data.inputs, samples=args.samples, seed=args.seed).mean
    sets = model.sets(probabilities, 0.95) if model.is_conformal else None
    table_commands.print_result(
        args, scores(model.classes, probabilities, labels, sets), _print_scores
    )
    if args.plot:
        plot_predictions(args.plot, model.classes, probabilities, labels)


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
