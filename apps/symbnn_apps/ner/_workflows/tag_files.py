"""Tagging a command's inputs, and writing what comes of it."""

import itertools
import sys
from collections.abc import Iterator

from symbnn_apps._files.errors import InputError
from symbnn_apps._files.files import atomic_write, reserved
from symbnn_apps.ner._model.runner import Runner
from symbnn_apps.ner._model.tagging import tag_passages
from symbnn_apps.ner._output.writers import Writer
from symbnn_apps.ner._settings import Listing
from symbnn_apps.ner._sources.inputs import InputFiles


def tag_files(
    inputs: InputFiles,
    runner: Runner,
    listing: Listing,
    writer: Writer,
    *,
    jobs: int | None = None,
    progress: bool = False,
) -> Iterator[str]:
    """Yields the output in pieces, or nothing if every input fails."""
    runner.model.wanted(listing.labels)  # A wrong type is refused before anything is read.
    filters, has_begun = listing.filters(runner.model.threshold), False
    read = inputs.read(runner.settings.batch_size, progress=progress)
    for tagged in tag_passages(runner, read, listing, jobs):
        has_begun = True
        yield writer.passage(tagged)
    if inputs.successes or has_begun:
        writer.disclose(filters, inputs.failures)
        yield from writer.finish()


def write_out(pieces: Iterator[str], inputs: InputFiles, path: str | None, *, force: bool) -> None:
    """Writes to standard output, or else atomically to `path` unless every input failed."""
    if path is None:
        sys.stdout.writelines(pieces)
        return
    with reserved(path, force=force):
        if (first := next(pieces, None)) is None:
            return
        with atomic_write(path) as stream:
            stream.writelines(piece.encode() for piece in itertools.chain([first], pieces))
            if not inputs.successes:
                raise InputError(f"{path} was not written")
