"""How commands and flags are declared, and the flags that all applications use."""

import argparse
from collections.abc import Callable
from typing import Any, TypeAlias

Parser: TypeAlias = argparse.ArgumentParser
Subparsers: TypeAlias = "argparse._SubParsersAction[Parser]"

MAX_SEED = 2**31 - 1


def add_application(
    subparsers: Subparsers, name: str, about: str, run: Callable[[argparse.Namespace], int | None]
) -> Callable[[str, str], Parser]:
    """Returns a function that adds a command by its name and summary, for `run` to carry out."""
    application = subparsers.add_parser(name, help=about, description=about)
    commands = application.add_subparsers(title="commands", required=True)

    def add_command(command: str, summary: str) -> Parser:
        parser = commands.add_parser(command, help=summary, description=summary)
        parser.set_defaults(run=run, application=name, command=command)
        return parser

    return add_command


def chosen(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Returns the arguments of these names, as keywords."""
    return {name: getattr(args, name) for name in names}


def number_between(low: float, high: float) -> Callable[[str], float]:
    """Returns an argument type for a number of `low`'s type, from `low` to `high` inclusive."""
    kind = "a whole number" if isinstance(low, int) else "a number"

    def parse(text: str) -> float:
        try:
            if low <= (value := type(low)(text)) <= high:
                return value
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"expected {kind} from {low} to {high}, got {text!r}")

    return parse


def add_number(
    parser: Parser, flag: str, low: float, high: float, default: float | None, meaning: str
) -> None:
    """Adds a flag that takes a number from `low` to `high`."""
    parser.add_argument(
        flag,
        type=number_between(low, high),
        default=default,
        metavar="N" if isinstance(low, int) else "X",
        help=meaning if default is None else f"{meaning} (default: {default})",
    )


def add_list(parser: Parser, flag: str, meaning: str, **options: Any) -> None:
    """Adds a flag that takes several values, and may be repeated."""
    parser.add_argument(flag, nargs="+", action="extend", default=[], help=meaning, **options)


def add_switch(parser: Parser, flag: str, meaning: str) -> None:
    """Adds a flag that takes no value."""
    parser.add_argument(flag, action="store_true", help=meaning)


def _text_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, UnicodeError):
        raise argparse.ArgumentTypeError(f"{name!r} is not a known text encoding") from None
    return name


def add_encoding(parser: Parser) -> None:
    """Adds `--encoding`."""
    meaning = "encoding of the input, such as cp1252, unless it names its own (default: utf-8)"
    parser.add_argument("--encoding", type=_text_encoding, default="utf-8", help=meaning)


def add_seed(parser: Parser) -> None:
    """Adds `--seed`."""
    add_number(parser, "--seed", 0, MAX_SEED, 0, "random seed")


def add_logdir(parser: Parser) -> None:
    """Adds `--logdir`."""
    parser.add_argument("--logdir", metavar="D", help="write TensorBoard logs to this folder")


def add_training_options(parser: Parser) -> None:
    """Adds `--out`, `--force`, `--resume`, `--logdir`, `--strategy` and `--seed`."""
    parser.add_argument("--out", required=True, metavar="M", help="model file to write")
    add_switch(parser, "--force", "replace outputs that exist")
    add_switch(parser, "--resume", "continue an interrupted run from M.checkpoint")
    add_logdir(parser)
    parser.add_argument(
        "--strategy",
        choices=["single", "mirrored", "multi-worker"],
        default="single",
        help="train on one device, on all local devices, or on the workers in TF_CONFIG",
    )
    add_seed(parser)
