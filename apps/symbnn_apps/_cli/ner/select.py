"""`symbnn ner select`."""

import argparse

from symbnn_apps._cli.ner import shared
from symbnn_apps._cli.options import Parser, add_number, add_seed
from symbnn_apps._files.errors import note
from symbnn_apps.ner._limits import MAX_SELECTED

SUMMARY = "choose the sentences most worth labelling"


def add_options(parser: Parser) -> None:
    """Adds the command's arguments."""
    shared.add_files(parser)
    add_number(parser, "--count", 1, MAX_SELECTED, 100, "sentences to choose")
    parser.add_argument(
        "--labelled",
        action="append",
        default=[],
        metavar="L",
        help="pass over the sentences in this file of labels; may be repeated",
    )
    shared.add_output(parser)
    shared.add_model(parser)
    add_seed(parser)
    shared.add_input_format(parser)


def run(args: argparse.Namespace) -> int:
    """Runs the command."""
    from symbnn_apps.ner._corpora.corpus import Columns, read_corpus
    from symbnn_apps.ner._output.writers import json_lines
    from symbnn_apps.ner._workflows.selection.shortlist import Shortlist, doubts
    from symbnn_apps.ner._workflows.tag_files import write_out

    shared.format_for(args.out, ["jsonl"])
    inputs, runner = shared.checked_inputs(args, *args.labelled), shared.load_runner(args)
    corpora = (read_corpus(f, Columns(), args.encoding, runner.model.cuts) for f in args.labelled)
    shortlist = Shortlist(args.count, (sentence for corpus in corpora for sentence in corpus))
    for measured in doubts(runner, inputs.read(runner.settings.batch_size)):
        shortlist.add(*measured)

    records = [
        {"id": f"{c.document}:{c.start}-{c.end}", "text": c.text, "doubt": round(doubt, 6)}
        for c, doubt in shortlist.chosen()
    ]
    if not inputs.successes:
        return 1
    write_out(iter([json_lines(records)]), inputs, args.out, force=args.force)
    if len(records) < args.count:
        note(
            f"note: {len(records):,} of the {shortlist.sentences:,} sentences are new and distinct"
        )
    return 1 if inputs.failures else 0
