"""The arguments of `symbnn regress`. Nothing heavy is imported until a command runs."""

import argparse

from symbnn_apps._cli import options, table_arguments
from symbnn_apps._cli.options import Subparsers, number_between
from symbnn_apps._tables import limits
from symbnn_apps.regression._experiments import catalogue

_SEED = number_between(0, 2**31 - 1)


def add_commands(subparsers: Subparsers) -> None:
    """Adds `regress` and its commands."""
    about = "regression on tables, with intervals"
    commands = [
        ("train", _train, "train a regressor on a CSV, TSV, white-space or xlsx table"),
        ("predict", _predict, "write predictions and intervals for a table's rows as CSV"),
        (
            "evaluate",
            table_arguments.add_evaluate,
            "score a regressor on a table that has its targets",
        ),
        ("suggest", _suggest, "write the candidates most worth trying next as CSV"),
        ("toy", _toy, "draw the paper's four-panel figure; needs no data"),
        ("energy", _energy, "run the paper's Energy experiment"),
        ("benchmark", _benchmark, "run the eight UCI tables on their standard splits"),
    ]
    table_arguments.add_application(subparsers, "regress", about, commands)


def _train(parser: argparse.ArgumentParser) -> None:
    table_arguments.add_train(parser, "intervals")
    parser.add_argument(
        "--likelihood",
        choices=limits.LIKELIHOODS,
        default="auto",
        help="what values the targets can take (default: chosen from each column)",
    )


def _suggest(parser: argparse.ArgumentParser) -> None:
    _predict(parser)
    parser.add_argument(
        "--count",
        type=number_between(1, limits.MAX_SUGGESTIONS),
        default=1,
        metavar="N",
        help="how many of the table's rows to pick (default: 1)",
    )
    parser.add_argument("--minimise", action="store_true", help="seek a low target, not a high one")
    parser.add_argument("--target", metavar="COL", help="which target, if the model has several")


def _predict(parser: argparse.ArgumentParser) -> None:
    table_arguments.add_predict(parser, 0.95, "an interval holds")
    parser.add_argument(
        "--quantiles",
        nargs="+",
        action="extend",
        default=[],
        type=number_between(0.0001, 0.9999),
        metavar="P",
        help="probabilities whose quantiles to add as columns",
    )


def _toy(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", default="toy.png", metavar="FIGURE", help="figure to write (default: toy.png)"
    )
    parser.add_argument("--force", action="store_true", help="replace FIGURE if it exists")
    parser.add_argument(
        "--seed",
        type=_SEED,
        default=5,
        metavar="N",
        help="seed of the data and the networks (default: 5, which resembles the paper's figure)",
    )
    options.add_logdir(parser)
    table_arguments.add_steps(parser)


def _energy(parser: argparse.ArgumentParser) -> None:
    table_arguments.add_table(parser)
    parser.add_argument(
        "--scheme",
        nargs="+",
        action="extend",
        choices=catalogue.ENERGY_SCHEMES,
        help="schemes to run (default: all)",
    )
    parser.add_argument(
        "--seed",
        nargs="+",
        action="extend",
        type=_SEED,
        metavar="N",
        help="seeds of the splits (default: 0 to 5)",
    )
    _add_experiment(parser, None)


def _benchmark(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="FOLDER", help="folder that data_scripts/uci.py filled")
    parser.add_argument(
        "--table",
        nargs="+",
        action="extend",
        choices=list(catalogue.UCI_SHAPES),
        help="tables to run (default: all)",
    )
    parser.add_argument(
        "--splits",
        type=number_between(1, 20),
        default=20,
        metavar="N",
        help="run only the first N splits (default: all 20, or 5 for protein)",
    )
    _add_experiment(parser, "uci-results.json")


def _add_experiment(parser: argparse.ArgumentParser, results: str | None) -> None:
    parser.add_argument(
        "--results",
        default=results,
        metavar="FILE",
        help="keep finished runs in this file, and skip those already in it"
        + (f" (default: {results})" if results else ""),
    )
    options.add_logdir(parser)
    table_arguments.add_steps(parser)
    table_arguments.add_json(parser)
