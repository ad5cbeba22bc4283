"""`symbnn ner redact`."""

import argparse
import dataclasses
import os
import sys
from typing import TYPE_CHECKING

from symbnn_apps._cli.ner.options import (
    add_files,
    add_formats_and_fields,
    add_gold_columns,
    add_labels,
    add_model,
    add_number,
    values,
)
from symbnn_apps._files.errors import InputError, note, printable
from symbnn_apps._files.guard import check_outputs
from symbnn_apps.ner._settings import Redaction, TagSettings
from symbnn_apps.ner._sources.reading import INPUT_FORMATS

if TYPE_CHECKING:
    from symbnn_apps.ner._model.runner import Runner

SUMMARY = "replace the names in text, erring towards too many; no guarantee of anonymity"


def add_options(parser: argparse.ArgumentParser) -> None:
    """Adds the command's arguments."""
    add_files(parser)
    add_labels(parser, "remove only these entity types (default: all)")
    parser.add_argument(
        "--pseudonyms", action="store_true", help="write [PER_1], [PER_2]: a number for each name"
    )
    parser.add_argument("--out", metavar="F", help="write to this file or, for several, folder")
    parser.add_argument("--force", action="store_true", help="replace outputs that exist")
    add_model(parser)
    least = "remove each word with this chance of being in a name"
    add_number(parser, "--threshold", 0.0, 1.0, None, f"{least} (default: {Redaction.threshold})")
    parser.add_argument(
        "--labelled", metavar="L", help="report the recall that this labelled text can promise"
    )
    add_number(parser, "--recall", 0.0, 1.0, None, "use the threshold that promises this on L")
    formats = [format for format in INPUT_FORMATS if format != "conll"]
    add_formats_and_fields(parser, formats, "redact only this field (default: all but the id)")
    add_gold_columns(parser)


def run(args: argparse.Namespace) -> int:
    """Runs the command."""
    from symbnn_apps._files.source import STANDARD_INPUT
    from symbnn_apps.ner._model.runner import Runner
    from symbnn_apps.ner._workflows.redaction.files import Job
    from symbnn_apps.ner._workflows.redaction.redactor import Redactor

    if args.recall is not None and (args.labelled is None or args.threshold is not None):
        raise InputError("--recall needs --labelled, and takes the place of --threshold")
    check_outputs(
        [args.out] if os.path.isfile(args.out or "") else [],
        [args.model, args.labelled],
        force=True,
    )
    only_reports = args.labelled is not None and not args.files and args.out is None
    job = Job(args.files or [STANDARD_INPUT], args.out, force=args.force)
    runner = Runner.load(args.model, TagSettings(encoder=args.encoder))
    settings = Redaction(**{k: v for k, v in values(args, Redaction).items() if v is not None})
    if args.labelled is not None:
        threshold, report = _promise(args, runner, settings.threshold)
        print(*map(printable, report), sep="\n", file=sys.stdout if only_reports else sys.stderr)
        settings = dataclasses.replace(settings, threshold=threshold)
    if only_reports:
        return 0
    redactor = Redactor(runner, settings)
    if not args.files and sys.stdin.isatty():
        note("reading standard input; end it with Ctrl-D")
    job.run(redactor)
    if args.out is not None and job.successes:
        note(f"wrote {args.out}: {redactor.replaced:,} replaced. Names may remain; read it first")
    return 1 if job.failures else 0


def _promise(
    args: argparse.Namespace, runner: "Runner", threshold: float
) -> tuple[float, list[str]]:
    from symbnn_apps.ner._corpora.corpus import Columns
    from symbnn_apps.ner._workflows.promises import bounds, recall

    columns = Columns(args.token_column, args.tag_column)
    documents = recall.read_labelled(args.labelled, columns, args.encoding)
    words = recall.score_words(runner, documents, args.labels)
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
