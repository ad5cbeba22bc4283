"""`symbnn ner redact`."""

import argparse
import dataclasses
import sys
from typing import TYPE_CHECKING

from symbnn_apps._cli.ner import shared
from symbnn_apps._cli.options import Parser, add_number, add_switch
from symbnn_apps._files.errors import InputError, note, printable
from symbnn_apps.ner._settings import Redaction
from symbnn_apps.ner._sources.reading import INPUT_FORMATS, Reading

if TYPE_CHECKING:
    from symbnn_apps.ner._model.runner import Runner

SUMMARY = "replace people, places, organisations and identifiers in files of text and records"


def add_options(parser: Parser) -> None:
    """Adds the command's arguments."""
    shared.add_files(parser)
    types = "the model's, or EMAIL, PHONE, ADDRESS, DATE and ID"
    usual = "all but MISC, TIME, MONEY, PERCENT and dates without a day and a year"
    shared.add_labels(parser, f"remove only these types: {types} (default: {usual})")
    add_switch(parser, "--pseudonyms", "write [PER_1], [PER_2]: a number for each name")
    parser.add_argument("--key", metavar="F", help="keep the pseudonyms in this file, between runs")
    parser.add_argument("--always", metavar="F", help="also remove these terms, one on each line")
    parser.add_argument("--never", metavar="F", help="keep these terms, one on each line")
    parser.add_argument("--out", metavar="F", help="write to this file or, for several, folder")
    add_switch(parser, "--force", "replace outputs that exist")
    shared.add_model(parser, Redaction.MODEL)
    least = "remove each word with this chance of being in a person's name"
    add_number(parser, "--threshold", 0.0, 1.0, None, f"{least} (default: {Redaction.threshold})")
    parser.add_argument(
        "--labelled", metavar="L", help="report the recall that this labelled text can promise"
    )
    add_number(parser, "--recall", 0.0, 1.0, None, "use the threshold that promises this on L")
    formats = [format for format in INPUT_FORMATS if format != "conll"]
    shared.add_formats_and_fields(parser, formats, "redact only this field (default: all)")
    shared.add_gold_columns(parser)


def run(args: argparse.Namespace) -> int:
    """Runs the command."""
    from symbnn_apps._files.source import STANDARD_INPUT, read_text
    from symbnn_apps.ner._workflows.redaction.files import RedactedFiles
    from symbnn_apps.ner._workflows.redaction.placeholders import Pseudonyms
    from symbnn_apps.ner._workflows.redaction.run import running

    if args.recall is not None and (args.labelled is None or args.threshold is not None):
        raise InputError("--recall needs --labelled, and takes the place of --threshold")
    only_reports = args.labelled is not None and not args.files and args.out is None
    reading = Reading(args.input_format, None, args.encoding, args.text_field, args.id_field)
    others = [*shared.model_files(args), args.labelled, args.always, args.never]
    paths = args.files or [STANDARD_INPUT]
    files = RedactedFiles(paths, args.out, reading, others, args.key, force=args.force)
    always, never = (
        read_text(path, args.encoding).splitlines() if path else []
        for path in (args.always, args.never)
    )
    threshold = Redaction.threshold if args.threshold is None else args.threshold
    choices = Redaction(args.labels, threshold, args.pseudonyms, args.key, always, never)
    runner = shared.load_runner(args, Redaction.MODEL)
    if args.labelled is not None:
        threshold, report = _promise(args, runner, choices)
        print(*map(printable, report), sep="\n", file=sys.stdout if only_reports else sys.stderr)
        choices = dataclasses.replace(choices, threshold=threshold)
    if only_reports:
        return 0
    if not args.files and sys.stdin.isatty():
        note("reading standard input; end it with Ctrl-D")
    with running(runner, choices, Pseudonyms()) as redaction:
        files.redact(redaction)
    if args.out is not None and files.successes:
        note(f"wrote {args.out}: {redaction.replaced:,} replaced. Names may remain; read it first")
    return 1 if files.failures else 0


def _promise(
    args: argparse.Namespace, runner: "Runner", choices: Redaction
) -> tuple[float, list[str]]:
    from symbnn_apps.ner._corpora.corpus import Columns
    from symbnn_apps.ner._workflows.promises import bounds, recall

    columns, threshold = Columns(args.token_column, args.tag_column), choices.threshold
    documents = recall.read_labelled(args.labelled, columns, args.encoding)
    words = recall.score_words(runner, documents, choices)
    if args.recall is not None:
        threshold = recall.required_threshold(words, args.recall)
    # A threshold that the labels chose is vouched for only at the level that was asked.
    promised = args.recall or bounds.rounded_down(words.promised(threshold))
    return threshold, [
        f"threshold {threshold:g} removes {words.recall(threshold):.3f} of the "
        f"{len(words.names):,} words of names in {args.labelled}, "
        f"and {words.excess(threshold):.3f} of the other words",
        f"recall is at least {promised} {bounds.scope(words.documents)}",
    ]
