"""The flags that several `ner` commands share, and the inputs and model that they name."""

import argparse
import dataclasses
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from symbnn_apps._cli.options import Parser, add_number, add_seed, add_switch
from symbnn_apps._files.errors import InputError
from symbnn_apps._files.guard import check_outputs
from symbnn_apps.ner._encoders.transformer.folder import encoder_files
from symbnn_apps.ner._limits import MAX_BATCH_TOKENS, MAX_COLUMNS, MAX_JOBS, MAX_SAMPLES
from symbnn_apps.ner._settings import (
    BUNDLED_MODELS,
    DEFAULT_SAMPLES,
    RESEARCH_ONLY_MODELS,
    TagSettings,
)
from symbnn_apps.ner._sources.reading import INPUT_FORMATS, Reading

if TYPE_CHECKING:
    from symbnn_apps.ner._model.runner import Runner
    from symbnn_apps.ner._sources.inputs import InputFiles

_SUFFIXES = {"htm": "html", "json": "jsonl", "ndjson": "jsonl"}
_SUFFIXES |= dict.fromkeys(["iob", "iob2", "bio"], "conll")
_TELLING = ("csv", "tsv", "html", "conll", "xlsx", "xls", "ods", "parquet", "pq", "gz", "zip")


def add_column(parser: Parser, role: str, meaning: str) -> None:
    """Adds `--ROLE-column`."""
    add_number(parser, f"--{role}-column", 0, MAX_COLUMNS - 1, None, f"{meaning}, counted from 0")


def add_gold_columns(parser: Parser) -> None:
    """Adds `--token-column` and `--tag-column`."""
    add_column(parser, "token", "column of the tokens, where it cannot be found")
    add_column(parser, "tag", "column of the gold tags, where it cannot be found")


def add_files(parser: Parser) -> None:
    """Adds the texts to read."""
    parser.add_argument(
        "files", nargs="*", metavar="FILE", help="files or folders; - or none is standard input"
    )


def add_input_format(parser: Parser) -> None:
    """Adds `--input-format`, the fields of records, and `--token-column`."""
    text = "field or column of a record's text (default: text)"
    add_formats_and_fields(parser, INPUT_FORMATS, text)
    add_column(parser, "token", "column of the tokens in CoNLL input")


def add_formats_and_fields(parser: Parser, formats: Sequence[str], text_meaning: str) -> None:
    """Adds `--input-format`, `--text-field` and `--id-field`."""
    parser.add_argument(
        "--input-format",
        choices=formats,
        default="auto",
        help="what the inputs hold, gzipped or not (default: by each one's name and opening)",
    )
    parser.add_argument("--text-field", metavar="NAME", help=text_meaning)
    parser.add_argument(
        "--id-field", metavar="NAME", help="field or column of a record's id (default: id)"
    )


def reading(args: argparse.Namespace, *, json_as_text: bool = False) -> Reading:
    """Returns the choices of `add_input_format`."""
    fields = args.text_field, args.id_field
    return Reading(args.input_format, args.token_column, args.encoding, *fields, json_as_text)


def checked_inputs(
    args: argparse.Namespace, *also_read: str, json_as_text: bool = False
) -> "InputFiles":
    """Finds the texts to read, and refuses an `--out` that would lose a file."""
    from symbnn_apps.ner._sources.inputs import InputFiles

    inputs = InputFiles(args.files, reading(args, json_as_text=json_as_text), args.out)
    check_outputs([args.out], [*inputs.files, *also_read, *model_files(args)], force=args.force)
    return inputs


def add_output(parser: Parser) -> None:
    """Adds an optional `--out`, and `--force`."""
    parser.add_argument("--out", metavar="F", help="write to this file, not to standard output")
    add_switch(parser, "--force", "replace F if it exists")


def format_for(out: str | None, formats: Sequence[str]) -> str:
    """Returns the format that the suffix of `--out` names, or else the first of `formats`."""
    suffix = os.path.splitext(out or "")[1][1:].lower()
    named = _SUFFIXES.get(suffix, suffix)
    if named in _TELLING and named not in formats:
        raise InputError(f"{out}: cannot write .{suffix}; end the name in .{' or .'.join(formats)}")
    return named if named in formats else formats[0]


def add_jobs(parser: Parser) -> None:
    """Adds `--jobs`."""
    meaning = "processes, each on one core (default: one process, which uses up to two)"
    add_number(parser, "--jobs", 1, MAX_JOBS, None, meaning)


def add_labels(parser: Parser, meaning: str) -> None:
    """Adds `--labels`."""
    parser.add_argument(
        "--labels",
        type=lambda text: [label.strip() for label in text.split(",")],
        metavar="A,B",
        help=meaning,
    )


def model_names(default: str | None = None) -> str:
    """Lists the bundled models for a help text."""
    marks = dict.fromkeys(RESEARCH_ONLY_MODELS, " (research only)") | {default: " (the default)"}
    return ", ".join(name + marks.get(name, "") for name in BUNDLED_MODELS)


def add_model(parser: Parser, default: str = BUNDLED_MODELS[0]) -> None:
    """Adds `--model` and `--encoder`. The help names the command's `default`."""
    parser.add_argument("--model", metavar="M", help=f"{model_names(default)}, or a model's file")
    parser.add_argument(
        "--encoder", metavar="D", help="folder with the model's transformer, in place of a download"
    )


def model_files(args: argparse.Namespace) -> list[str | None]:
    """Returns the files that the choices of `add_model` name."""
    return [args.model, *encoder_files(args.encoder)]


def add_model_options(parser: Parser) -> None:
    """Adds `--model`, `--min-confidence` and the fields of `TagSettings`."""
    add_model(parser)
    least = "leave out less confident entities (default: the model's threshold, if it has one)"
    add_number(parser, "--min-confidence", 0.0, 1.0, None, least)
    parser.add_argument(
        "--decode",
        choices=list(DEFAULT_SAMPLES),
        default=TagSettings.decode,
        help="best valid tags of the mean network (default), or a majority vote of the draws",
    )
    draws = "weight draws (default: {viterbi} for tokens, {vote} for a vote)"
    add_number(parser, "--samples", 1, MAX_SAMPLES, None, draws.format(**DEFAULT_SAMPLES))
    size = TagSettings.batch_size
    add_number(parser, "--batch-size", 1, MAX_BATCH_TOKENS, size, "tokens processed at once")
    add_seed(parser)


def values(args: argparse.Namespace, settings: type) -> dict[str, Any]:
    """Returns those of the command's arguments that are fields of a settings class."""
    return {f.name: getattr(args, f.name) for f in dataclasses.fields(settings) if f.name in args}


def load_runner(args: argparse.Namespace, default: str | None = None) -> "Runner":
    """Loads `--model`, or else `default`, with the settings that the command has flags for."""
    from symbnn_apps.ner._model.runner import Runner

    if getattr(args, "jobs", None):
        os.environ["OMP_NUM_THREADS"] = "1"  # A transformer heeds it, here and in the workers.
    model = default if args.model is None else args.model
    return Runner.load(model, TagSettings(**values(args, TagSettings)))
