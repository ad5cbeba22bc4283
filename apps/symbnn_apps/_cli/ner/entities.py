"""`symbnn ner entities`."""

import argparse

from symbnn_apps._cli.ner import shared
from symbnn_apps._cli.options import Parser, add_number
from symbnn_apps.ner._settings import Listing

SUMMARY = "list the people, places and organisations in files, the most mentioned first"

_FORMATS = ("csv", "tsv", "jsonl")


def add_options(parser: Parser) -> None:
    """Adds the command's arguments."""
    shared.add_files(parser)
    parser.add_argument(
        "--format", choices=_FORMATS, help="(default: by the suffix of F, or else csv)"
    )
    shared.add_output(parser)
    shared.add_model(parser)
    add_number(parser, "--min-confidence", 0.0, 1.0, 0.0, "leave out less confident rows")
    usual = "all but MISC, dates, amounts and addresses"
    shared.add_labels(parser, f"list these types (default: {usual})")
    shared.add_input_format(parser)
    shared.add_jobs(parser)


def run(args: argparse.Namespace) -> int:
    """Runs the command."""
    from symbnn_apps.ner._workflows.entities.table import EntityTable
    from symbnn_apps.ner._workflows.tag_files import tag_files, write_out

    format = args.format or shared.format_for(args.out, _FORMATS)
    inputs, runner = shared.checked_inputs(args, json_as_text=True), shared.load_runner(args)
    table = EntityTable(runner.model, args.labels, args.min_confidence, format)
    pieces = tag_files(inputs, runner, Listing(), table, jobs=args.jobs, progress=True)
    write_out(pieces, inputs, args.out, force=args.force)
    return 1 if inputs.failures else 0
