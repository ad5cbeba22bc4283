"""The steps that `regress` and `classify` share, from their arguments to what they print."""

import argparse
import contextlib
import functools
import json
from collections.abc import Callable
from typing import Any

from symbnn_apps._cli import table_output
from symbnn_apps._cli.options import chosen
from symbnn_apps._files.errors import note
from symbnn_apps._files.files import reserved
from symbnn_apps._files.guard import check_outputs, check_training_outputs
from symbnn_apps._tables.limits import DECIMAL_MARKS
from symbnn_apps._tables.model.table_model import TableModel
from symbnn_apps._tables.reading.reader import read_table
from symbnn_apps._tables.reading.table import Table
from symbnn_apps._tables.schema.encoding import align
from symbnn_apps._tables.schema.training_set import EncodedRows, labelled_rows, training_set
from symbnn_apps._tables.training.hold_out import HoldOut
from symbnn_apps._training.devices import is_chief, start_tensorflow

_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}


def read(args: argparse.Namespace) -> Table:
    """Reads the command's table."""
    return read_table(
        args.table,
        encoding=args.encoding,
        separator=_SEPARATORS.get(args.separator),
        sheet=args.sheet,
        header_line=args.header_line,
        decimal=DECIMAL_MARKS.get(args.decimal),
        dates=args.dates,
    )


def check_plot(path: str | None) -> None:
    """Refuses a figure's path before any work is spent."""
    if path is not None:
        from symbnn_apps._files.plots import check_figure_path

        check_figure_path(path)


def train(
    args: argparse.Namespace,
    plan: Callable[[EncodedRows], tuple[Callable[..., TableModel], list[str]]],
    *,
    classes: bool = False,
) -> Any:
    """Reads the table, prints its columns, trains and saves.

    `plan(rows)` gives the function that fits a model, and words for the use of each target. The
    result is the trial of `HoldOut.train`, if there is one to show.
    """
    check_training_outputs(
        args.out, [args.table], force=args.force, logdir=args.logdir, plot=args.plot
    )
    check_plot(args.plot)
    table = read(args)
    columns = chosen(args, "drop", "categorical", "missing")
    data = training_set(table, table, args.target, **columns, classes=classes, notify=note)
    held_by = {"time": args.hold_out_time, "group": args.hold_out_group}
    hold_out = HoldOut(data, args.seed, table=table, **held_by, conformal=args.conformal)
    incomplete = len(table) - len(data.y)
    del table  # A workbook is in memory.
    fit_model, target_uses = plan(data)
    strategy = start_tensorflow(args.strategy)
    from symbnn_apps._training.checkpoint import Checkpoint, fingerprint
    from symbnn_apps._training.monitored_fit import Monitor

    with reserved(args.out, force=args.force) if is_chief(strategy) else contextlib.nullcontext():
        if is_chief(strategy):
            table_output.print_columns(data.schema, target_uses)
            dropped = f" ({incomplete:,} incomplete left out)" if incomplete else ""
            print(f"\n{len(data.y):,} rows{dropped}", flush=True)
        settings = [chosen(args, "seed", "steps", "conformal"), target_uses, data.schema.to_json()]
        run = fingerprint(settings, *data.inputs, data.y, hold_out.held)
        checkpoint = Checkpoint(args.out, run, resume=args.resume)
        monitor = Monitor("training", args.logdir, checkpoint)
        fit = functools.partial(fit_model, seed=args.seed, steps=args.steps, strategy=strategy)
        model, trial = hold_out.train(fit, monitor)
        if not is_chief(strategy):
            return None
        model.save(args.out)
        checkpoint.discard()
    note(f"saved {args.out}")
    table_output.print_importances(model)
    if trial is None:
        lacking = "score or plot" if args.plot else "score"
        note(f"there are too few rows to hold any out, so there is no {lacking}")
    else:
        print(f"\nOn {len(hold_out.held):,} held-out rows{hold_out.description}:")
    return trial


def read_labelled_rows(
    args: argparse.Namespace, load: Callable[[str], Any]
) -> tuple[Any, EncodedRows]:
    """Returns the model, and the table's usable rows."""
    check_outputs([args.plot], [args.table, args.model], force=args.force)
    check_plot(args.plot)
    model = load(args.model)
    table = align(model.schema, read(args), note)
    missing = args.missing or model.missing
    data = labelled_rows(model.schema, table, table, missing, args.unknown, note)
    if len(data.y) < len(table):
        note(f"{table.source}: incomplete rows left out: {len(table) - len(data.y):,}")
    return model, data


def print_result(
    args: argparse.Namespace, result: dict[str, Any], print_scores: Callable[[dict], None]
) -> None:
    """Prints what `evaluate` found."""
    if args.json:
        print(json.dumps(result))
    else:
        print(f"On {result['rows']:,} rows:")
        print_scores({args.model: result})
