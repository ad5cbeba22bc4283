"""`symbnn ner tag`."""

import argparse
import os
import sys
from typing import TYPE_CHECKING

from symbnn_apps._cli.ner import shared
from symbnn_apps._cli.options import Parser, add_number, add_switch
from symbnn_apps._files.errors import InputError
from symbnn_apps.ner._settings import BUNDLED_MODELS, Listing

if TYPE_CHECKING:
    from symbnn_apps.ner._output.writers import Writer

SUMMARY = "find the entities in files, folders or standard input"

_FORMATS = ("jsonl", "csv", "tsv", "conll", "html")  # Those that a suffix can choose.


def add_options(parser: Parser) -> None:
    """Adds the command's arguments."""
    shared.add_files(parser)
    parser.add_argument(
        "--format",
        choices=[*_FORMATS, "text", "records", "label-studio"],
        help="a JSON line or a row for each entity, IOB2 tags, a review page, marked-up text, "
        "labelled records, or tasks for Label Studio (default: by the suffix of F, or else jsonl)",
    )
    add_switch(parser, "--tokens", "with jsonl, a line for each token instead")
    parser.add_argument(
        "--color",
        choices=["auto", "always", "never"],
        default="auto",
        help="colour the text format (default: on a terminal, unless NO_COLOR is set)",
    )
    shared.add_output(parser)
    shared.add_model_options(parser)
    add_number(parser, "--max-confidence", 0.0, 1.0, None, "leave out more confident entities")
    shared.add_labels(parser, "list only these entity types")
    add_switch(parser, "--near-misses", "also list spans that were almost entities")
    shared.add_input_format(parser)
    shared.add_jobs(parser)


def run(args: argparse.Namespace) -> int:
    """Runs the command."""
    from symbnn_apps.ner._workflows.tag_files import tag_files, write_out

    args.format = args.format or shared.format_for(args.out, _FORMATS)
    if args.tokens and args.format != "jsonl":
        raise InputError("--tokens needs --format jsonl")
    inputs, runner = shared.checked_inputs(args, json_as_text=True), shared.load_runner(args)
    to_terminal = args.out is None and sys.stdout.isatty()
    listing = Listing(**shared.values(args, Listing))
    writer = _writer(args, to_terminal, len(inputs.files))
    pieces = tag_files(inputs, runner, listing, writer, jobs=args.jobs, progress=not to_terminal)
    write_out(pieces, inputs, args.out, force=args.force)
    return 1 if inputs.failures else 0


def _writer(args: argparse.Namespace, to_terminal: bool, files: int) -> "Writer":
    from symbnn_apps.ner._output.labelled import LabelledRecords, LabelStudio
    from symbnn_apps.ner._output.rows import SEPARATORS, MentionRows
    from symbnn_apps.ner._output.writers import Conll, JsonLines, Terminal
    from symbnn_apps.ner._workflows.review.static_page import ReviewPage

    if args.format in SEPARATORS:
        return MentionRows(args.format, near_misses=args.near_misses)
    if args.format == "text":
        by_default = args.color == "auto" and to_terminal and not os.environ.get("NO_COLOR")
        return Terminal(colour=by_default or args.color == "always", headings=files > 1)
    if args.format == "label-studio":
        return LabelStudio(f"symbnn {os.path.basename(args.model or BUNDLED_MODELS[0])}")
    writers = {"jsonl": JsonLines, "conll": Conll, "html": ReviewPage, "records": LabelledRecords}
    return writers[args.format]()
