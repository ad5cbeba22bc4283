"""`symbnn ner train`."""

import argparse
import functools

from symbnn_apps._cli.ner import shared
from symbnn_apps._cli.options import Parser, add_number, add_training_options, chosen
from symbnn_apps._training.devices import start_tensorflow
from symbnn_apps.ner._limits import MAX_EPOCHS
from symbnn_apps.ner._settings import MASKS, TrainSettings

SUMMARY = "train a tagger, or adapt one, on labelled text"


def add_options(parser: Parser) -> None:
    """Adds the command's arguments."""
    parser.add_argument("train", nargs="+", metavar="TRAIN", help="labelled files to train on")
    parser.add_argument(
        "--dev",
        action="append",
        help="labelled file that chooses the epoch and calibrates confidence; may be repeated "
        "(default: a tenth of TRAIN)",
    )
    add_training_options(parser)
    init = f"tagger to adapt: a file, or {shared.model_names()}"
    parser.add_argument("--init", metavar="M", help=init)
    parser.add_argument(
        "--terms",
        default="",
        metavar="TEXT",
        help="terms to record in the model's file, after those of the tagger that it adapts",
    )
    parser.add_argument(
        "--encoder",
        metavar="NAME",
        help="BERT-like model to read in place of word vectors: a folder, or a Hugging Face name; "
        "with --init, a folder that holds that tagger's own",
    )
    parser.add_argument(
        "--embeddings",
        metavar="F",
        help="GloVe, word2vec or fastText text file (default: the bundled English vectors)",
    )
    add_number(parser, "--epochs", 1, MAX_EPOCHS, TrainSettings.epochs, "most passes over TRAIN")
    wait = "epochs to wait for a better dev F1"
    add_number(parser, "--patience", 1, MAX_EPOCHS, TrainSettings.patience, wait)
    parser.add_argument(
        "--scheme",
        choices=MASKS,
        default=TrainSettings.scheme,
        help="symmetry-breaking mask (default: %(default)s)",
    )
    add_number(
        parser, "--kl-weight", 0.0, 100.0, TrainSettings.kl_weight, "weight of the KL in the loss"
    )
    shared.add_gold_columns(parser)


def run(args: argparse.Namespace) -> None:
    """Runs the command."""
    from symbnn_apps.ner import train

    options = chosen(args, "init", "encoder", "embeddings", "terms", "force", "resume", "logdir")
    options |= chosen(args, "token_column", "tag_column", "encoding")
    options |= shared.values(args, TrainSettings)
    strategy = functools.partial(start_tensorflow, args.strategy)
    train(args.train, args.dev, args.out, strategy=strategy, progress=True, **options)
