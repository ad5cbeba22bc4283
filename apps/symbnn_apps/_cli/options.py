"""Flags and argument types that both applications use."""

import argparse
from collections.abc import Callable
from typing import TypeAlias, TypeVar

Subparsers: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"

_Number = TypeVar("_Number", int, float)


def number_between(low: _Number, high: _Number) -> Callable[[str], _Number]:
    """Returns an argument type for a number of `low`'s type, from `low` to `high` inclusive."""
    kind = "a whole number" if isinstance(low, int) else "a number"

    def parse(text: str) -> _Number:
        try:
            value = type(low)(text)
            if low <= value <= high:
                return value
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"expected {kind} from {low} to {high}, got {text!r}")

    return parse


def _text_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, UnicodeError):
        raise argparse.ArgumentTypeError(f"{name!r} is not a known text encoding") from None
    return name


def add_encoding(parser: argparse.ArgumentParser) -> None:
    """Adds `--encoding`."""
    parser.add_argument(
        "--encoding",
        type=_text_encoding,
        default="utf-8",
        help="encoding of the input, such as cp1252 or utf-16 (default: utf-8)",
    )


def add_seed(parser: argparse.ArgumentParser) -> None:
    """Adds `--seed`."""
    parser.add_argument(
        "--seed",
        type=number_between(0, 2**31 - 1),
        default=0,
        metavar="N",
        help="random seed (default: 0)",
    )


def add_logdir(parser: argparse.ArgumentParser) -> None:
    """Adds `--logdir`."""
    parser.add_argument("--logdir", metavar="D", help="write TensorBoard logs to this folder")


def add_training_options(parser: argparse.ArgumentParser) -> None:
    """Adds `--out`, `--force`, `--resume`, `--logdir`, `--strategy` and `--seed`."""
    parser.add_argument("--out", required=True, metavar="M", help="model file to write")
    parser.add_argument(
        "--force", action="store_true", help="replace M, and any plot, if they exist"
    )
    parser.add_argument(
        "--resume", action="store_true", help="continue an interrupted run from M.checkpoint"
    )
    add_logdir(parser)
    parser.add_argument(
        "--strategy",
        choices=["single", "mirrored", "multi-worker"],
        default="single",
        help="train on one device, on all local devices, or on the workers in TF_CONFIG",
    )
    add_seed(parser)
