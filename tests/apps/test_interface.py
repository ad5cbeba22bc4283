"""Pins the names, signatures and flags that the user docs show, in `interface.txt`.

A name may go only with an entry in CHANGELOG.md that gives the upgrade step.
`python tests/apps/test_interface.py` prints the current interface.
"""

import argparse
import dataclasses
import importlib
import inspect
from pathlib import Path

PACKAGES = [
    "tfp_symbnn",
    "symbnn_apps",
    "symbnn_apps.ner",
    "symbnn_apps.regression",
    "symbnn_apps.classification",
    "symbnn_apps.spark",
]

# Keras and scikit-learn define these; our classes only override them.
PROTOCOL = {"build", "call", "compute_output_shape", "from_config", "get_config"}


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith(tuple(PACKAGES))


def signature(function):
    bare = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name not in ("self", "cls")
    ]
    return str(inspect.Signature(bare))


def python_lines(name, thing):
    if not inspect.isclass(thing):
        yield name + signature(thing)
        return
    if dataclasses.is_dataclass(thing) or issubclass(thing, tuple):
        yield name + signature(thing)
    else:
        yield name + (signature(thing.__init__) if is_ours(thing.__init__) else "")
    inherited = {member for base in thing.__mro__ if not is_ours(base) for member in vars(base)}
    for member in sorted(set(dir(thing)) - inherited - PROTOCOL):
        value = getattr(thing, member)
        if member.startswith("_"):
            continue
        if isinstance(value, property):
            yield f"{name}.{member}"
        elif callable(value) and is_ours(value):
            yield f"{name}.{member}{signature(value)}"


def command_lines(name, parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command, child in action.choices.items():
                yield from command_lines(f"{name} {command}", child)
        elif action.dest != "help":
            line = f"{name} {'/'.join(action.option_strings) or action.dest.upper()}"
            yield line + " (required)" * action.required
            yield from (f"{line} {choice}" for choice in action.choices or ())


def interface():
    from symbnn_apps._cli import build_parser

    for package in map(importlib.import_module, PACKAGES):
        for name in package.__all__:
            yield from python_lines(f"{package.__name__}.{name}", getattr(package, name))
    yield from command_lines("symbnn", build_parser())


def test_the_interface_is_the_pinned_one():
    pinned = Path(__file__).with_name("interface.txt").read_text(encoding="utf-8")
    assert list(interface()) == pinned.splitlines()


if __name__ == "__main__":
    print(*interface(), sep="\n")
