"""Tagging files, folders and standard input, carrying on past a bad file or record."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from tqdm import tqdm

from symbnn_apps._files.errors import InputError, note, report_error
from symbnn_apps._files.files import atomic_write, reserved
from symbnn_apps.ner._model.runner import Runner
from symbnn_apps.ner._output.writers import Failure, Writer
from symbnn_apps.ner._sources.documents import read_documents
from symbnn_apps.ner._sources.folders import files_below, is_redirected_to
from symbnn_apps.ner._sources.reading import Reading
from symbnn_apps.ner._sources.source import STANDARD_INPUT, opened
from symbnn_apps.ner._text.document import Document

_MOST_RECORDS_LISTED = 100

_Result = TypeVar("_Result")
_Work = Callable[[Iterable[Document]], Iterable[_Result]]


class FileTagger:
    """Tags inputs one by one, reporting those that fail and listing them in `failures`."""

    def __init__(self, runner: Runner, reading: Reading, *, tokens: bool) -> None:
        self._runner = runner
        self._reading = reading
        self._tokens = tokens
        self.failures: list[Failure] = []
        self.successes = 0

    def find_files(self, paths: Sequence[str], output: str | None) -> list[str]:
        """Replaces each folder by the files below it, except hidden ones and `output`."""
        files = []
        for path in paths:
            if path != STANDARD_INPUT and os.path.isdir(path):
                files += files_below(path, output, self._fail)
            elif is_redirected_to(path) and len(paths) == 1:
                self._fail(InputError(f"{path} is both the input and the output"))
            elif is_redirected_to(path):
                note(f"note: {path} is this command's own output, and is not tagged")
            else:
                files.append(path)
        return files

    def tag(
        self, files: Sequence[str], writer: Writer, *, progress: bool, jobs: int | None = None
    ) -> Iterator[str]:
        """Yields the output in pieces."""
        batches = self.each(files, self._runner.batches, progress)
        has_begun = False
        for tagged in self._runner.fill(batches, tokens=self._tokens, jobs=jobs):
            has_begun = True
            yield writer.passage(tagged)
        if self.successes or has_begun:
            writer.disclose(self._runner.filters(), self.failures)
            yield from writer.finish()

    def each(self, files: Sequence[str], work: _Work[_Result], progress: bool) -> Iterator[_Result]:
        """Yields what `work` makes of each file's documents."""
        sizes = {name: os.path.getsize(name) for name in files if os.path.isfile(name)}
        size = sum(sizes.values()) or None
        shown = None if progress else True
        with tqdm(
            desc="tagging", total=size, unit="B", unit_scale=True, delay=1, disable=shown
        ) as bar:
            for name in files:
                try:
                    yield from self._work_on(name, sizes.get(name), bar.update, work)
                except (InputError, OSError) as error:
                    self._fail(error, name)

    def save(self, pieces: Iterator[str], path: str, *, force: bool) -> None:
        """Writes what `tag` yields atomically, unless every input failed."""
        with reserved(path, force=force):
            if (first := next(pieces, None)) is None:
                return
            with atomic_write(path) as stream:
                stream.writelines(piece.encode() for piece in itertools.chain([first], pieces))
                if not self.successes:
                    raise InputError(f"{path} was not written")

    def _fail(self, error: Exception, path: str = "") -> None:
        report_error(error)
        message = str(error)
        if isinstance(error, OSError) and error.strerror:
            message = f"{error.filename or path}: {error.strerror}"
        self.failures.append(Failure(path, message))

    def _work_on(
        self, path: str, size: int | None, advance: Callable[[int], object], work: _Work[_Result]
    ) -> Iterator[_Result]:
        faults, has_documents = 0, False

        def leave_out(error: InputError) -> None:
            nonlocal faults
            faults += 1
            report_error(error)
            if faults <= _MOST_RECORDS_LISTED:
                self.failures.append(Failure("", str(error), is_record=True))

        def watched(documents: Iterable[Document]) -> Iterator[Document]:
            nonlocal has_documents
            for document in documents:
                has_documents = True
                yield document

        with opened(path, size, advance) as source:
            yield from work(watched(read_documents(source, self._reading, leave_out)))
        if (more := faults - _MOST_RECORDS_LISTED) > 0:
            self.failures.append(Failure("", f"{source.name}: {more:,} more", is_record=True))
        self.successes += has_documents or not faults
