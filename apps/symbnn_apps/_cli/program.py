"""The `symbnn` command."""

import argparse
import contextlib
import io
import os
import sys
from collections.abc import Iterator, Sequence
from importlib import metadata
from typing import NoReturn

from symbnn_apps._cli.ner import add_ner
from symbnn_apps._cli.table_arguments import add_classify, add_regress
from symbnn_apps._files.errors import InputError, note, printable, report_error
from symbnn_core import packages

_INTERRUPTED = 130
_PIPE_CLOSED = 141

# What a command would otherwise import only after reading its input.
_NEEDS = dict.fromkeys(["train", "toy", "energy", "benchmark"], packages.TENSORFLOW)


class _Parser(argparse.ArgumentParser):
    """Reports a wrong argument in one line, and takes no abbreviations of flags."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        # An abbreviation that works today would break when a flag is added.
        super().__init__(*args, **kwargs, allow_abbrev=False)  # type: ignore[arg-type,misc]
        self.set_defaults(prog=self.prog)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {printable(message)} (see {self.prog} --help)\n")


def build_parser() -> argparse.ArgumentParser:
    """Returns the parser of every command."""
    parser: argparse.ArgumentParser = _Parser(
        prog="symbnn",
        description="Entity tagging, regression and classification that say how sure they are.",
    )
    version = f"symbnn {metadata.version('tfp-symbnn')}"
    parser.add_argument("--version", action="version", version=version)
    subparsers = parser.add_subparsers(title="applications", required=True)
    add_ner(subparsers)
    add_regress(subparsers)
    add_classify(subparsers)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command and returns its exit status."""
    args = build_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with _keeping_interrupts():
            packages.require(args.prog, *_NEEDS.get(args.command, ()))
            status = args.run(args)
            sys.stdout.flush()
    except BrokenPipeError:
        _drop_unwritable_output()
        return _PIPE_CLOSED
    except (InputError, OSError, packages.MissingPackage) as error:
        report_error(error)
        _drop_unwritable_output()
        return 1
    except ModuleNotFoundError as error:
        report_error(packages.missing(args.prog, str(error.name)))
        return 1
    except MemoryError:
        note("symbnn: error: out of memory; split the input, or use a machine with more")
        return 1
    except KeyboardInterrupt:
        note("symbnn: interrupted")
        return _INTERRUPTED
    return status or 0


@contextlib.contextmanager
def _keeping_interrupts() -> Iterator[None]:
    """Python prints and drops a Ctrl-C that lands in a `__del__`. The next call raises it again."""

    def interrupt(_frame: object, event: str, _argument: object) -> None:
        if event in ("call", "c_call"):
            raise KeyboardInterrupt  # Which also unsets this function.

    def dropped(error: "sys.UnraisableHookArgs") -> None:
        if error.exc_type is KeyboardInterrupt:
            sys.setprofile(interrupt)
        else:
            former(error)

    former, sys.unraisablehook = sys.unraisablehook, dropped
    try:
        yield
    finally:
        sys.unraisablehook = former


def _drop_unwritable_output() -> None:
    """Keeps Python's own flush at exit from failing aloud after a closed pipe or a full disk."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
