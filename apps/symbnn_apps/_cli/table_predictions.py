"""`predict` for both table models: from a table to a file, a block of rows at a time."""

import argparse
import contextlib
import functools
import io
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from symbnn_apps._cli import table_commands
from symbnn_apps._files.errors import note
from symbnn_apps._files.files import atomic_write, reserved
from symbnn_apps._files.guard import check_outputs
from symbnn_apps._files.parquet import require_pyarrow
from symbnn_apps._tables import writer
from symbnn_apps._tables.model.table_model import TableModel
from symbnn_apps._tables.reading.parquet import is_parquet
from symbnn_apps._tables.reading.reader import NOT_READ
from symbnn_apps._tables.reading.spool import BLOCK_ROWS
from symbnn_apps._tables.reading.table import Table, quoted
from symbnn_apps._tables.schema.encoding import align, encode, encode_in_blocks

_CELLS_IN_BLOCK = 2_000_000


def write_predictions(
    args: argparse.Namespace,
    load: Callable[[str], TableModel],
    pick: Callable[..., np.ndarray] | None = None,
    **options: Any,
) -> None:
    """Writes a row for each row of the table, with these options of `output_columns`.

    If `pick(model, inputs, usable)` is given, it chooses the rows, which keep their inputs' cells.
    """
    options |= {"samples": args.samples, "seed": args.seed}
    check_outputs([args.out], [args.table, args.model], force=args.force)
    if is_parquet(args.out):
        require_pyarrow(args.out)
    elif args.out and args.out.lower().endswith((".xlsx", ".gz", *NOT_READ)):
        note(f"{args.out} will hold plain CSV, whatever its name; the other format is .parquet")
    with reserved(args.out, force=args.force) if args.out else contextlib.nullcontext():
        model = load(args.model)
        table = align(model.schema, table_commands.read(args), note)
        blocks = (
            _picked(args, model, table, options, pick)
            if pick
            else _blocks(args, model, table, options)
        )
        if not args.out:
            writer.write_csv(sys.stdout, blocks)
            return
        with atomic_write(args.out) as file:
            if is_parquet(args.out):
                classes = model.schema.classes
                examples = {f"{classes.name}_class": classes.values} if classes else {}
                writer.write_parquet(file, blocks, examples)
            else:
                stream = io.TextIOWrapper(file, "utf-8", newline="")
                writer.write_csv(stream, blocks)
                stream.detach()


def _picked(
    args: argparse.Namespace,
    model: TableModel,
    table: Table,
    options: dict[str, Any],
    pick: Callable[..., np.ndarray],
) -> Iterator[writer.Block]:
    """Yields the chosen rows as one block."""
    schema = model.schema
    names = [*filter(None, map(table.match, schema.input_names())), *map(table.find, args.keep)]
    inputs, usable = encode(schema, table, args.missing or model.missing, args.unknown, note)
    rows = pick(model, inputs, usable)
    if len(rows) < args.count or not usable.all():
        note(f"{table.source}: complete candidates: {usable.sum():,} of {len(table):,}")
    copied = {n: next(writer.copied_blocks(table, n, len(table))).take(rows) for n in names}
    yield copied | model.output_columns(inputs.take(rows), usable[rows], note, **options)


def _blocks(
    args: argparse.Namespace, model: TableModel, table: Table, options: dict[str, Any]
) -> Iterator[writer.Block]:
    """Yields the output. A table that is refused yields none of it."""
    schema = model.schema
    names = [*filter(None, map(table.match, schema.dropped())), *map(table.find, args.keep)]
    outputs = len(schema.classes.texts) if schema.classes else 8 * len(schema.targets)
    width = schema.dense_width + len(schema.categories) + len(names) + outputs
    size = min(BLOCK_ROWS, _CELLS_IN_BLOCK // width)
    copied = {name: writer.copied_blocks(table, name, size) for name in names}
    note_once = functools.cache(note)
    rows = incomplete = unfamiliar = 0
    first = ""
    missing = args.missing or model.missing
    for inputs, usable in encode_in_blocks(schema, table, missing, args.unknown, note, size):
        predicted = model.output_columns(inputs, usable, note_once, **options)
        for name in filter(predicted.__contains__, copied):
            note_once(f"{table.source}: {quoted(name)} is not copied, as a prediction has its name")
        yield {name: next(own) for name, own in copied.items() if name not in predicted} | predicted
        reasons = predicted["unfamiliar"]
        if len(odd := np.flatnonzero(reasons != "")):
            first = first or f"{table.line_word} {table.lines[rows + odd[0]]} ({reasons[odd[0]]})"
        rows, unfamiliar = rows + len(usable), unfamiliar + len(odd)
        incomplete += int(np.sum(~usable))
    if table.empty_lines:
        note(
            f"{table.source}: empty {table.line_word}s get no row of output: "
            f"{len(table.empty_lines):,}, the first at {table.empty_lines[0]}"
        )
    if incomplete:
        note(f"{table.source}: no predictions for incomplete rows: {incomplete:,}")
    if unfamiliar:
        note(
            f"{table.source}: unfamiliar rows, which are unlike the training rows: {unfamiliar:,} "
            f"of {len(table):,}, the first at {first}"
        )
