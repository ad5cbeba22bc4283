"""Reading files, folders and standard input in turn, carrying on past a bad file or record."""

import contextlib
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from symbnn_apps._files.errors import InputError, note, report_error
from symbnn_apps._files.guard import identity
from symbnn_apps._files.inputs import find_files
from symbnn_apps._files.progress import progress_bar
from symbnn_apps._files.source import STANDARD_INPUT, opened
from symbnn_apps.ner._sources.documents import read_documents
from symbnn_apps.ner._sources.reading import Reading
from symbnn_apps.ner._text.document import Excerpt, batches, excerpts

_MOST_RECORDS_LISTED = 100
# How the commands' results open, and the page of `--format html`. Nobody adds labels to these.
_PAGE = r"<!DOCTYPE html>[\s\S]{0,200}default-src 'none'[\s\S]{0,300}<title>Entity review</title>"
_ROWS = r"file.start.end.text.label.confidence.aleatoric|name.label.mentions.documents.confidence|"
_RESULT = r'\{"file": ".*", "start": \d|\{"id": ".*", "doubt": [\d.e-]+\}\n|' + _ROWS + _PAGE


class Failure(NamedTuple):
    """An input that was not read to its end, or else a bad record, and a line that says why."""

    path: str
    message: str
    is_record: bool = False

    @property
    def notice(self) -> str:
        """The line as pages show it."""
        return f"{'Left out' if self.is_record else 'Not read to its end'}: {self.message}"


class InputFiles:
    """A command's inputs. Those that fail are reported, and listed in `failures`.

    Args:
        paths: Files and folders. With none, standard input is read.
        reading: How to read them.
        out: The file of results, if any. In a folder, it is an input like any other, unless it
            holds an earlier run's results or the command only `adds_to` it.
    """

    def __init__(
        self,
        paths: Sequence[str],
        reading: Reading,
        out: str | None = None,
        *,
        adds_to: bool = False,
    ) -> None:
        self._reading = reading
        self.failures: list[Failure] = []
        self.successes = 0
        if not paths and sys.stdin.isatty():
            note("reading standard input; end it with Ctrl-D")
        written, named = identity(1 if out is None else out), set(paths)
        found = [
            file
            for file in find_files(paths or [STANDARD_INPUT], self._fail)
            if file in named or identity(file) != written or not (adds_to or _opens(file, _RESULT))
        ]
        self.files = [file for file in found if file in named or not _is_own_page(file)]
        if found and not self.files:
            self._fail(InputError("there is nothing to read but pages that symbnn wrote"))

    def read(self, ahead: int, *, progress: bool = True) -> Iterator[Excerpt]:
        """Yields every passage, lazily. Progress shows only on a terminal.

        So many tokens of a file are read `ahead`, so that a short one with a fault gives nothing.
        """
        sizes = {name: os.path.getsize(name) for name in self.files if os.path.isfile(name)}
        size = sum(sizes.values()) or None
        options = {"total": size, "unit": "B", "unit_scale": True, "delay": 1}
        with progress_bar("tagging", None, wanted=progress, **options) as bar:
            for name in self.files:
                try:
                    yield from self._read_file(name, sizes.get(name), ahead, bar.update)
                except (InputError, OSError) as error:
                    self._fail(error, name)

    def _fail(self, error: Exception, path: str = "") -> None:
        self.failures.append(Failure(path, report_error(error, path)))

    def _read_file(
        self, path: str, size: int | None, ahead: int, advance: Callable[[int], object]
    ) -> Iterator[Excerpt]:
        faults, has_text = 0, False

        def leave_out(error: InputError) -> None:
            nonlocal faults
            faults += 1
            report_error(error)
            if faults <= _MOST_RECORDS_LISTED:
                self.failures.append(Failure("", str(error), is_record=True))

        with opened(path, self._reading.encoding, size, advance) as source:
            documents = read_documents(source, self._reading, leave_out)
            for batch in batches(excerpts(documents), ahead):
                has_text = True
                yield from batch
        if (more := faults - _MOST_RECORDS_LISTED) > 0:
            self.failures.append(Failure("", f"{source.name}: {more:,} more", is_record=True))
        self.successes += has_text or not faults


def _opens(path: str, pattern: str) -> bool:
    with contextlib.suppress(InputError, OSError), opened(path) as source:
        return bool(re.match(pattern, source.opening))
    return False  # Its reader will say what is wrong.


def _is_own_page(path: str) -> bool:
    if is_own := path.lower().endswith((".html", ".htm")) and _opens(path, _PAGE):
        note(f"note: {path} is a page that symbnn wrote, and is not read")
    return is_own
