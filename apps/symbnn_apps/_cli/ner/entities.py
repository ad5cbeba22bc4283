"""`symbnn ner entities`."""

import argparse
import os

from symbnn_apps._cli.ner.options import (
    add_files,
    add_input_format,
    add_jobs,
    add_labels,
    add_model,
    add_number,
    add_output,
    format_for,
    model_files,
    reading,
)
from symbnn_apps._files.guard import check_outputs
from symbnn_apps.ner._settings import Listing, TagSettings

SUMMARY = "list the people, places and organisations in files, the most mentioned first"

_FORMATS = ("csv", "tsv", "jsonl")


def add_options(parser: argparse.ArgumentParser) -> None:
    """Adds the command's arguments."""
    add_files(parser)
    parser.add_argument(
        "--format", choices=_FORMATS, help="(default: by the suffix of F, or else csv)"
    )
    add_output(parser)
    add_model(parser)
    add_number(parser, "--min-confidence", 0.0, 1.0, 0.0, "leave out less confident rows")
    add_labels(parser, "list these types (default: all but MISC, dates, amounts and addresses)")
    add_input_format(parser)
    add_jobs(parser)


def run(args: argparse.Namespace) -> int:
    """Runs the command."""
    from symbnn_apps.ner._model.runner import Runner
    from symbnn_apps.ner._sources.inputs import InputFiles
    from symbnn_apps.ner._workflows.entities.table import EntityTable
    from symbnn_apps.ner._workflows.tag_files import tag_files, write_out

    format = args.format or format_for(args.out, _FORMATS)
    inputs = InputFiles(args.files, reading(args, json_as_text=True), args.out)
    check_outputs([args.out], [*inputs.files, *model_files(args)], force=args.force)
    if args.jobs:
        os.environ["OMP_NUM_THREADS"] = "1"  # A transformer heeds it, here and in the workers.
    runner = Runner.load(args.model, TagSettings(encoder=args.encoder))
    table = EntityTable(runner.model, args.labels, args.min_confidence, format)
    pieces = tag_files(inputs, runner, Listing(), table, jobs=args.jobs, progress=True)
    write_out(pieces, inputs, args.out, force=args.force)
    return 1 if inputs.failures else 0
