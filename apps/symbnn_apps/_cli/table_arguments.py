"""The arguments of `symbnn regress` and `classify`. Nothing heavy is imported until one runs."""

import argparse
import importlib

from symbnn_apps._cli import options
from symbnn_apps._cli.options import Parser, Subparsers, add_list, add_number, add_switch
from symbnn_apps._tables import limits
from symbnn_apps.regression._experiments.catalogue import ENERGY_SCHEMES, UCI_SHAPES


def add_regress(subparsers: Subparsers) -> None:
    """Adds `regress` and its commands."""
    about = "regression on tables, with intervals"
    command = options.add_application(subparsers, "regress", about, _run)
    _train(train := command("train", "train a regressor on a table"), "intervals")
    train.add_argument(
        "--likelihood",
        choices=limits.LIKELIHOODS,
        default="auto",
        help="what values the targets can take (default: chosen from each column)",
    )
    _predict_numbers(command("predict", "write predictions and intervals for a table's rows"))
    _evaluate(command("evaluate", "score a regressor on a table that has its targets"))
    _suggest(command("suggest", "write the candidates most worth trying next"))
    _toy(command("toy", "draw the paper's four-panel figure; needs no data"))
    _energy(command("energy", "run the paper's Energy experiment"))
    _benchmark(command("benchmark", "run the eight UCI tables on their standard splits"))


def add_classify(subparsers: Subparsers) -> None:
    """Adds `classify` and its commands."""
    about = "classification of a table's rows, with probabilities and doubts"
    command = options.add_application(subparsers, "classify", about, _run)
    _train(command("train", "train a classifier on a table"), "sets of classes")
    predict = command("predict", "write classes and probabilities for a table's rows")
    _predict(predict, None, "a conformal model's set holds the class (default: 0.95)")
    _evaluate(command("evaluate", "score a classifier on a labelled table"))


def _run(args: argparse.Namespace) -> None:
    """Runs the function of the command's name, in `regress.py` or `classify.py`."""
    getattr(importlib.import_module(f"{__package__}.{args.application}"), args.command)(args)


def _train(parser: Parser, conformal: str) -> None:
    """`conformal` names what a conformal model gives."""
    _add_table(parser)
    target = "column to predict: a name, or an index from 0 in a file with no header"
    add_list(parser, "--target", target, metavar="COL", required=True)
    add_list(parser, "--drop", "column to leave out, such as an identifier", metavar="COL")
    add_list(parser, "--categorical", "column of codes to read as categories", metavar="COL")
    _add_missing(parser, "refuse")
    options.add_training_options(parser)
    _add_steps(parser)
    _add_plot(parser)
    group = parser.add_mutually_exclusive_group()
    for flag, rows in (
        ("--hold-out-time", "the rows with this column's latest dates or highest numbers"),
        ("--hold-out-group", "whole groups of rows that share this column's value"),
    ):
        group.add_argument(flag, metavar="COL", help=f"hold out {rows}, not rows at random")
    calibrate = f"keep the held-out rows from the model, and calibrate its {conformal} on them"
    add_switch(parser, "--conformal", calibrate)


def _predict(parser: Parser, level: float | None, holds: str) -> None:
    """`level` is the default probability of what `holds`."""
    _add_model_and_table(parser)
    keep = "column to copy to the output, besides those dropped in training"
    add_list(parser, "--keep", keep, metavar="COL")
    add_number(parser, "--level", 0.01, 0.9999, level, f"probability that {holds}")
    out = "write here, not to standard output; Parquet if named .parquet, and else CSV"
    parser.add_argument("--out", metavar="FILE", help=out)
    add_switch(parser, "--force", "replace FILE if it exists")


def _predict_numbers(parser: Parser) -> None:
    _predict(parser, 0.95, "an interval holds")
    meaning = "probabilities whose quantiles to add as columns"
    probability = options.number_between(0.0001, 0.9999)
    add_list(parser, "--quantiles", meaning, type=probability, metavar="P")


def _evaluate(parser: Parser) -> None:
    _add_model_and_table(parser)
    _add_plot(parser)
    add_switch(parser, "--force", "replace FIGURE if it exists")
    add_switch(parser, "--json", "print JSON")


def _suggest(parser: Parser) -> None:
    _predict_numbers(parser)
    add_number(parser, "--count", 1, limits.MAX_SUGGESTIONS, 1, "how many rows to pick")
    add_switch(parser, "--minimise", "seek a low target, not a high one")
    parser.add_argument("--target", metavar="COL", help="which target, if the model has several")


def _toy(parser: Parser) -> None:
    parser.add_argument(
        "--out", default="toy.png", metavar="FIGURE", help="figure to write (default: toy.png)"
    )
    add_switch(parser, "--force", "replace FIGURE if it exists")
    seed = "seed of the data and the networks; the default resembles the paper's figure"
    add_number(parser, "--seed", 0, options.MAX_SEED, 5, seed)
    options.add_logdir(parser)
    _add_steps(parser)


def _energy(parser: Parser) -> None:
    _add_table(parser)
    add_list(parser, "--scheme", "schemes to run (default: all)", choices=ENERGY_SCHEMES)
    seed = options.number_between(0, options.MAX_SEED)
    add_list(parser, "--seed", "seeds of the splits (default: 0 to 5)", type=seed, metavar="N")
    _add_experiment(parser, None)


def _benchmark(parser: Parser) -> None:
    parser.add_argument("folder", metavar="FOLDER", help="folder that data_scripts/uci.py filled")
    add_list(parser, "--table", "tables to run (default: all)", choices=list(UCI_SHAPES))
    add_number(parser, "--splits", 1, 20, 20, "run only the first N splits, of which protein has 5")
    _add_experiment(parser, "uci-results.json")


def _add_experiment(parser: Parser, results: str | None) -> None:
    meaning = "keep finished runs in this file, and skip those already in it"
    meaning += f" (default: {results})" if results else ""
    parser.add_argument("--results", default=results, metavar="FILE", help=meaning)
    options.add_logdir(parser)
    _add_steps(parser)
    add_switch(parser, "--json", "print JSON")


def _add_model_and_table(parser: Parser) -> None:
    parser.add_argument("model", metavar="M", help="model that `train` wrote")
    _add_table(parser)
    _add_missing(parser, None)
    parser.add_argument(
        "--unknown",
        choices=limits.UNKNOWN_RULES,
        default="refuse",
        help="for a category that training never saw: refuse it (default), or average over the "
        "known ones, which adds to the doubt. A column that had rare categories refuses none",
    )
    add_number(parser, "--samples", 2, limits.MAX_SAMPLES, 100, "draws from the posterior")
    options.add_seed(parser)


def _add_table(parser: Parser) -> None:
    formats = "CSV, TSV, white-space, xlsx or Parquet file, or a folder of Parquet files"
    parser.add_argument("table", metavar="TABLE", help=formats)
    group = parser.add_argument_group("reading the table", "Seldom needed: a message will ask.")
    options.add_encoding(group)  # type: ignore[arg-type]
    separators = ["comma", "semicolon", "tab", "pipe", "space"]
    group.add_argument("--separator", choices=separators, help="what stands between cells")
    group.add_argument("--decimal", choices=["point", "comma"], help="the decimal mark")
    group.add_argument("--dates", choices=limits.DATE_ORDERS, help="how to read 01/02/24")
    header = "line of the column names, or 0 if there are none"
    add_number(group, "--header-line", 0, 10_000, None, header)  # type: ignore[arg-type]
    group.add_argument("--sheet", metavar="NAME", help="sheet of a workbook")


def _add_missing(parser: Parser, default: str | None) -> None:
    parser.add_argument(
        "--missing",
        choices=limits.MISSING_RULES,
        default=default,
        help="for an empty or unreadable cell: refuse the table, drop the row, or fill the cell in "
        f"(default: {default or 'as in training'})",
    )


def _add_steps(parser: Parser) -> None:
    meaning = "training steps of each round, in place of the usual number"
    add_number(parser, "--steps", 1, limits.MAX_STEPS, None, meaning)


def _add_plot(parser: Parser) -> None:
    meaning = "draw predictions and calibration to a .png, .svg or .pdf"
    parser.add_argument("--plot", metavar="FIGURE", help=meaning)
