"""The `symbnn ner` commands, one in each file. Each imports what it needs when it runs."""

from symbnn_apps._cli.ner import calibrate, entities, evaluate, redact, review, select, tag, train
from symbnn_apps._cli.options import Subparsers, add_application, add_encoding

_MODULES = tag, entities, train, evaluate, select, review, calibrate, redact
_COMMANDS = {module.__name__.rpartition(".")[2]: module for module in _MODULES}


def add_ner(subparsers: Subparsers) -> None:
    """Adds `ner` and its commands."""
    about = "find named entities in text"
    command = add_application(subparsers, "ner", about, lambda a: _COMMANDS[a.command].run(a))
    for name, module in _COMMANDS.items():
        module.add_options(parser := command(name, module.SUMMARY))
        add_encoding(parser)
