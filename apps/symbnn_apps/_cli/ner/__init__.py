"""The `symbnn ner` commands, one in each file. Each imports what it needs when it runs."""

from symbnn_apps._cli.ner import calibrate, entities, evaluate, redact, review, select, tag, train
from symbnn_apps._cli.options import Subparsers, add_encoding

_COMMANDS = {
    "tag": tag,
    "entities": entities,
    "train": train,
    "evaluate": evaluate,
    "select": select,
    "review": review,
    "calibrate": calibrate,
    "redact": redact,
}


def add_commands(subparsers: Subparsers) -> None:
    """Adds `ner` and its commands."""
    ner = subparsers.add_parser("ner", help="find named entities in text")
    names = "{" + ",".join(_COMMANDS) + "}"
    commands = ner.add_subparsers(title="commands", metavar=names, required=True)
    for name, command in _COMMANDS.items():
        parser = commands.add_parser(name, help=command.SUMMARY, description=command.SUMMARY)
        command.add_options(parser)
        add_encoding(parser)
        parser.set_defaults(run=command.run)
