"""The arguments that `regress` and `classify` share."""

import argparse
import importlib
from collections.abc import Callable, Sequence

from symbnn_apps._cli import options
from symbnn_apps._cli.options import Subparsers, number_between
from symbnn_apps._tables import limits


def add_application(
    subparsers: Subparsers,
    name: str,
    about: str,
    commands: Sequence[tuple[str, Callable[[argparse.ArgumentParser], None], str]],
) -> None:
    """Adds an application. Each command has a name, a function to add its arguments, and a summary.

    A command runs the function of its name in the module `_cli.NAME`, which is imported only then.
    """

    def run(args: argparse.Namespace) -> None:
        getattr(importlib.import_module(f"{__package__}.{name}"), args.command)(args)

    application = subparsers.add_parser(name, help=about, description=about)
    parsers = application.add_subparsers(title="commands", dest="command", required=True)
    for command, add_arguments, summary in commands:
        parser = parsers.add_parser(command, help=summary, description=summary)
        add_arguments(parser)
        parser.set_defaults(run=run)


def add_train(parser: argparse.ArgumentParser, conformal: str) -> None:
    """Adds the arguments of `train`. `conformal` names what a conformal model gives."""
    add_table(parser)
    _add_columns(
        parser,
        "--target",
        "column to predict: a name, or an index from 0 in a file with no header",
        required=True,
    )
    _add_columns(parser, "--drop", "column to leave out, such as an identifier")
    _add_columns(parser, "--categorical", "column of codes to read as categories, not numbers")
    _add_missing(parser, "refuse")
    options.add_training_options(parser)
    add_steps(parser)
    _add_plot(parser)
    group = parser.add_mutually_exclusive_group()
    for flag, rows in (
        ("--hold-out-time", "the rows with this column's latest dates or highest numbers"),
        ("--hold-out-group", "whole groups of rows that share this column's value"),
    ):
        group.add_argument(flag, metavar="COL", help=f"hold out {rows}, not rows at random")
    parser.add_argument(
        "--conformal",
        action="store_true",
        help=f"keep the held-out rows from the model, and calibrate its {conformal} on them",
    )


def add_predict(parser: argparse.ArgumentParser, level: float | None, holds: str) -> None:
    """Adds the arguments of `predict`. `level` is the default probability of what `holds`."""
    _add_model_and_table(parser)
    _add_columns(
        parser, "--keep", "column to copy to the output, besides those dropped in training"
    )
    parser.add_argument(
        "--level",
        type=number_between(0.01, 0.9999),
        default=level,
        metavar="P",
        help=f"probability that {holds} (default: 0.95)",
    )
    parser.add_argument(
        "--out",
        metavar="FILE",
        help="write here, not to standard output; Parquet if named .parquet",
    )
    parser.add_argument("--force", action="store_true", help="replace FILE if it exists")


def add_evaluate(parser: argparse.ArgumentParser) -> None:
    """Adds the arguments of `evaluate`."""
    _add_model_and_table(parser)
    _add_plot(parser)
    parser.add_argument("--force", action="store_true", help="replace FIGURE if it exists")
    add_json(parser)


def _add_model_and_table(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="M", help="model that `train` wrote")
    add_table(parser)
    _add_missing(parser, None)
    parser.add_argument(
        "--unknown",
        choices=limits.UNKNOWN_RULES,
        default="refuse",
        help="for a category that training never saw: refuse it (default), or average over the "
        "known ones, which adds to the doubt",
    )
    parser.add_argument(
        "--samples",
        type=number_between(2, limits.MAX_SAMPLES),
        default=100,
        metavar="N",
        help="draws of the weights (default: 100)",
    )
    options.add_seed(parser)


def add_table(parser: argparse.ArgumentParser) -> None:
    """Adds the table and the options for reading it."""
    parser.add_argument(
        "table",
        metavar="TABLE",
        help="CSV, TSV, white-space, xlsx or Parquet file, or a folder of Parquet files",
    )
    group = parser.add_argument_group("reading the table", "Seldom needed: a message will ask.")
    options.add_encoding(group)  # type: ignore[arg-type]
    group.add_argument(
        "--separator",
        choices=["comma", "semicolon", "tab", "pipe", "space"],
        help="what stands between cells",
    )
    group.add_argument("--decimal", choices=["point", "comma"], help="the decimal mark")
    group.add_argument("--dates", choices=limits.DATE_ORDERS, help="how to read 01/02/24")
    group.add_argument(
        "--header-line",
        type=number_between(0, 10_000),
        metavar="N",
        help="line of the column names, or 0 if there are none",
    )
    group.add_argument("--sheet", metavar="NAME", help="sheet of a workbook")


def _add_columns(
    parser: argparse.ArgumentParser, flag: str, about: str, *, required: bool = False
) -> None:
    parser.add_argument(
        flag, nargs="+", action="extend", default=[], required=required, metavar="COL", help=about
    )


def _add_missing(parser: argparse.ArgumentParser, default: str | None) -> None:
    parser.add_argument(
        "--missing",
        choices=limits.MISSING_RULES,
        default=default,
        help="for an empty or unreadable cell: refuse the table, drop the row, or fill the cell in "
        f"(default: {default or 'as in training'})",
    )


def add_steps(parser: argparse.ArgumentParser) -> None:
    """Adds `--steps`."""
    parser.add_argument(
        "--steps",
        type=number_between(1, limits.MAX_STEPS),
        metavar="N",
        help="training steps of each round, in place of the usual number",
    )


def _add_plot(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--plot", metavar="FIGURE", help="draw predictions and calibration to a .png, .svg or .pdf"
    )


def add_json(parser: argparse.ArgumentParser) -> None:
    """Adds `--json`."""
    parser.add_argument("--json", action="store_true", help="print JSON")
