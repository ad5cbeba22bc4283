"""`symbnn ner review`."""

import argparse
import contextlib
import os
import signal
import sys
from typing import TYPE_CHECKING

from symbnn_apps._cli.ner import shared
from symbnn_apps._cli.options import Parser, add_number, add_switch
from symbnn_apps._files.errors import InputError, note
from symbnn_apps._files.guard import check_outputs

if TYPE_CHECKING:
    from symbnn_apps.ner._workflows.review.decisions import Decisions
    from symbnn_apps.ner._workflows.review.server import Review

SUMMARY = "correct the model's entities in a browser, and keep them as labels"


def add_options(parser: Parser) -> None:
    """Adds the command's arguments."""
    shared.add_files(parser)
    parser.add_argument(
        "--out", required=True, metavar="LABELS", help="file of labels to start or to add to"
    )
    port = "port on 127.0.0.1 (default: 8737, or a free one)"
    add_number(parser, "--port", 0, 65_535, None, port)
    add_switch(parser, "--no-browser", "only print the page's address")
    shared.add_model_options(parser)
    shared.add_input_format(parser)


def run(args: argparse.Namespace) -> int:
    """Serves the page until it is interrupted."""
    from symbnn_apps.ner._workflows.review.decisions import open_decisions
    from symbnn_apps.ner._workflows.review.server import listen, server_on
    from symbnn_apps.ner._workflows.review.worklist import finished_keys

    check_outputs([args.out], shared.model_files(args), force=True)
    with open_decisions(args.out) as decisions, listen(args.port) as listener:
        review, failures = _prepare(args, decisions)
        server = server_on(listener, review)
        former = signal.signal(signal.SIGTERM, signal.default_int_handler)
        with contextlib.suppress(KeyboardInterrupt):
            _announce(f"http://{server.host}:{server.port}/", args)
            server.serve_forever()
        signal.signal(signal.SIGTERM, former)
        review.lock.acquire()  # A write in progress ends, and no other begins.
    finished = len(finished_keys(decisions.states))
    note(f"finished sentences in {args.out}: {finished:,}")
    if started := len(decisions.states) - finished:
        note(f"started, and kept for the next review: {started:,}")
    return 1 if failures else 0


def _prepare(args: argparse.Namespace, decisions: "Decisions") -> tuple["Review", int]:
    """Tags the inputs, and returns their review and how many of them failed."""
    from symbnn_apps.ner._sources.inputs import InputFiles
    from symbnn_apps.ner._workflows.review.items import collect_items, unfiltered
    from symbnn_apps.ner._workflows.review.server import Review

    inputs = InputFiles(args.files, shared.reading(args), args.out, adds_to=True)
    check_outputs([], [*inputs.files, args.out], force=False)
    runner = shared.load_runner(args)
    least = runner.model.threshold if args.min_confidence is None else args.min_confidence
    items = collect_items(unfiltered(runner, inputs.read(runner.settings.batch_size)), least)
    if not items:
        raise InputError("there is no text to review")
    notices = [f"Filtered: entities below confidence {least:g} are only hinted at."] * (least > 0)
    notices += [failure.notice for failure in inputs.failures]
    return Review(items, decisions, runner.model.labels, notices), len(inputs.failures)


def _announce(address: str, args: argparse.Namespace) -> None:
    import webbrowser

    print(address, flush=True)
    note(f"review at that address; every decision is saved in {args.out}; stop with Ctrl-C")
    # Without a display, Linux would start a text browser, which cannot run the page.
    has_display = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & {*os.environ}
    if has_display and sys.stdout.isatty() and not args.no_browser:
        webbrowser.open(address)
