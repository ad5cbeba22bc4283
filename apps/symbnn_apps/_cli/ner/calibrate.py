"""`symbnn ner calibrate`."""

import argparse
import json
from typing import Any

from symbnn_apps._cli.ner import shared
from symbnn_apps._cli.options import Parser, add_number, add_switch, chosen
from symbnn_apps._files.files import reserved
from symbnn_apps._files.guard import check_outputs

SUMMARY = "refit a tagger's confidence on labelled text, and promise a precision"


def add_options(parser: Parser) -> None:
    """Adds the command's arguments."""
    parser.add_argument(
        "labelled", metavar="LABELLED", help="a fair sample of your text that M never trained on"
    )
    shared.add_model(parser)
    parser.add_argument("--out", required=True, metavar="M2", help="model file to write")
    add_switch(parser, "--force", "replace M2 if it exists")
    add_number(parser, "--precision", 0.0, 1.0, None, "store a threshold that gives this precision")
    shared.add_labels(parser, "judge only these entity types")
    add_switch(parser, "--json", "print one JSON object")
    shared.add_gold_columns(parser)


def run(args: argparse.Namespace) -> None:
    """Runs the command."""
    from symbnn_apps.ner._corpora.corpus import Columns
    from symbnn_apps.ner._workflows.promises.calibrate import calibrate

    check_outputs([args.out], [args.labelled, *shared.model_files(args)], force=args.force)
    columns = Columns(args.token_column, args.tag_column)
    options = chosen(args, "precision", "labels", "encoding")
    with reserved(args.out, force=args.force):
        runner = shared.load_runner(args)
        report = calibrate(args.labelled, runner, args.out, columns=columns, **options)
    print(json.dumps(report) if args.json else "\n".join(_lines(report)))


def _lines(report: dict[str, Any]) -> list[str]:
    from symbnn_apps.ner._workflows.promises.bounds import scope

    lines = [
        "{found:,} entities found, {entities:,} labelled".format(**report),
        "ECE {ece_before:.3f} before, {ece:.3f} after".format(**report),
    ]
    if report["ece"] > report["ece_before"]:
        lines.append("on these labels the model's own confidences were the better calibrated")
    if report["promised_precision"] is not None:
        lines += [
            "threshold {threshold:g}: precision {precision:.3f}, and recall {recall:.3f} "
            "of the {recall_before:.3f} with none".format(**report),
            f"precision is at least {report['promised_precision']:g} {scope(report['documents'])}",
        ]
    return lines
