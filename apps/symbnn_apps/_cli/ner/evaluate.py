"""`symbnn ner evaluate`."""

import argparse
import json
from typing import Any

from symbnn_apps._cli.ner import shared
from symbnn_apps._cli.options import Parser, add_switch, chosen
from symbnn_apps._files.errors import printable
from symbnn_apps._files.guard import check_outputs
from symbnn_apps.ner._settings import TagSettings
from symbnn_core.text_table import aligned

SUMMARY = "score a tagger, or predictions, on labelled text"


def add_options(parser: Parser) -> None:
    """Adds the command's arguments."""
    parser.add_argument(
        "file", metavar="FILE", help="CoNLL, JSON records, or a Label Studio or doccano export"
    )
    shared.add_labels(parser, "score only these entity types")
    add_switch(parser, "--json", "print one JSON object")
    parser.add_argument(
        "--plot", metavar="F", help="draw reliability, and precision by coverage (.png, .svg, .pdf)"
    )
    add_switch(parser, "--force", "replace the plot if it exists")
    add_switch(parser, "--strict", "count only well-formed entities (default: conlleval's rules)")
    parser.add_argument(
        "--predictions", metavar="F", help="score the labels in this file, not a model's"
    )
    shared.add_column(parser, "predicted", "score the tags in this column of F, or else of FILE")
    shared.add_model_options(parser)
    shared.add_gold_columns(parser)
    parser.add_argument(
        "--map",
        type=_label_map,
        metavar="A=B,C=D",
        help="score type A as B, in FILE and in the predictions",
    )


def _label_map(text: str) -> dict[str, str]:
    pairs = [[name.strip() for name in pair.split("=")] for pair in text.split(",")]
    if not all(len(pair) == 2 and all(pair) for pair in pairs):
        raise argparse.ArgumentTypeError(f"expected pairs such as person=PER, got {text!r}")
    if len({old.casefold() for old, _ in pairs}) < len(pairs):
        raise argparse.ArgumentTypeError(f"{text!r} gives one type two new names")
    return {pair[0]: pair[1] for pair in pairs}


def run(args: argparse.Namespace) -> None:
    """Runs the command."""
    from symbnn_apps.ner import Tagger, evaluate

    read = [args.file, args.predictions, *shared.model_files(args)]
    check_outputs([args.plot], read, force=args.force)
    settings = shared.values(args, TagSettings)
    has_predictions = args.predictions is not None or args.predicted_column is not None
    # A minimum of 0 leaves nothing out, so predictions need no model for it.
    least = (args.min_confidence or None) if has_predictions else args.min_confidence
    is_default = args.model is None and least is None and TagSettings(**settings) == TagSettings()
    tagger = None if is_default else Tagger(args.model, min_confidence=least, **settings)
    options = chosen(args, "labels", "strict", "predictions", "encoding", "plot", "force")
    options |= chosen(args, "predicted_column", "token_column", "tag_column")
    scores = evaluate(args.file, tagger, progress=True, label_map=args.map, **options)
    print(json.dumps(scores) if args.json else "\n".join(_score_table(scores)))


def _score_table(scores: dict[str, Any]) -> list[str]:
    rows = [["type", "entities", "precision", "recall", "F1"]]
    for label, row in [*scores["types"].items(), ("all", scores)]:
        ratios = (f"{row[key]:.4f}" for key in ("precision", "recall", "f1"))
        rows.append([printable(label), f"{row['entities']:,}", *ratios])
    names = {"ece": "ECE", "error_auroc": "error AUROC"}
    return [
        "{sentences:,} sentences, {tokens:,} tokens, {rules} rules".format(**scores),
        *aligned(rows),
        *(f"{name} {scores[key]:.4f}" for key, name in names.items() if scores[key] is not None),
    ]
