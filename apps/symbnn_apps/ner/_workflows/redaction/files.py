"""Redacting files, folders and standard input, carrying on past a bad file."""

import contextlib
import functools
import gzip
import io
import itertools
import os
import pickle
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath
from typing import IO, NamedTuple

from symbnn_apps._files.errors import InputError, report_error
from symbnn_apps._files.files import atomic_write, reserved
from symbnn_apps._files.guard import Paths, check_outputs
from symbnn_apps._files.inputs import find_files
from symbnn_apps._files.progress import progress_bar
from symbnn_apps._files.source import STANDARD_INPUT, Source, opened
from symbnn_apps.ner._sources.reading import Reading
from symbnn_apps.ner._workflows.redaction.columns import ColumnVerdicts
from symbnn_apps.ner._workflows.redaction.opening.formats import open_file
from symbnn_apps.ner._workflows.redaction.opening.paths import new_paths
from symbnn_apps.ner._workflows.redaction.run import UNREAD_ADVICE, Run


class _Read(NamedTuple):
    """What the first reading learned of a file's columns, and where its findings start."""

    columns: ColumnVerdicts
    place: int


class RedactedFiles:
    """Inputs, and where each goes. Making one refuses outputs that would lose a file.

    Args:
        paths: Files, folders, or "-" for standard input.
        out: None for standard output; a file for one input; else a folder that mirrors them.
        reading: How to read them.
        others: The other files that the command reads.
        key: The file of pseudonyms, if any. It may lie neither among the inputs nor the outputs.
        force: Whether to replace outputs that exist.
    """

    def __init__(
        self,
        paths: Sequence[str],
        out: str | None,
        reading: Reading,
        others: Paths,
        key: str | None,
        *,
        force: bool,
    ) -> None:
        self.failures = self.successes = 0
        self._out, self._reading, self._others, self._force = out, reading, others, force
        is_folder = len(paths) > 1 or any(map(os.path.isdir, [*paths, out or ""]))
        self._is_folder = bool(out and (is_folder or out.endswith(("/", os.sep))))
        if self._is_folder and os.path.isfile(out or ""):
            raise InputError(f"{out} is a file; for several inputs, --out names a folder")
        if self._is_folder and STANDARD_INPUT in paths:
            raise InputError(f"standard input has no name to take in the folder {out}")
        self._below: dict[str, PurePath] = {}
        for path in paths:
            top = path if os.path.isdir(path) and len(paths) == 1 else Path(path).absolute() / ".."
            if (
                out
                and os.path.isdir(path)
                and Path(out).resolve().is_relative_to(Path(path).resolve())
            ):
                raise InputError(f"--out must lie outside {path}, which holds the originals")
            files = find_files([path], self._fail)
            self._below |= {file: PurePath(os.path.relpath(file, top)) for file in files}
        self._targets(self._below)
        if key and out and Path(key).resolve().is_relative_to(Path(out).resolve()):
            raise InputError(f"--key holds the names, so it must lie outside {out}")
        check_outputs([key], [*self._below, *others], force=True)

    def redact(self, run: Run) -> None:
        """Reads every input, and then writes each. Nothing is written of one that fails."""
        with tempfile.TemporaryFile() as findings, tempfile.TemporaryFile() as piped:
            if STANDARD_INPUT in self._below:
                shutil.copyfileobj(sys.stdin.buffer, piped)
            read = {}
            for path in progress_bar("reading", self._below, wanted=bool(self._out), delay=1):
                with self._reported(), self._opened(path, piped) as source:
                    read[path] = self._find(run, source, findings)
            below = {path: self._below[path] for path in read}
            if self._is_folder:
                redact = functools.partial(run.results, columns=ColumnVerdicts(), is_path=True)
                new = new_paths({*below.values()}, redact)
                below = {path: new[own] for path, own in below.items()}
            for path, target in self._targets(below).items():
                unread = run.unread
                with tempfile.TemporaryFile() as result:
                    with self._reported() as failures, self._opened(path, piped) as source:
                        self._edit(run, source, read[path], findings, target, result)
                        self._save(result, target)
                    if target is None and self.failures == failures:
                        shutil.copyfileobj(result, sys.stdout.buffer)
                if run.unread > unread:
                    self._fail(InputError(f"{source.name}: {UNREAD_ADVICE}"))

    def _targets(self, below: dict[str, PurePath]) -> dict[str, str | None]:
        out = self._out
        targets = {
            f: os.path.join(out, own) if out and self._is_folder else out
            for f, own in below.items()
        }
        inputs = [*self._below, *self._others]
        check_outputs(targets.values(), inputs, force=self._force, makes_folders=self._is_folder)
        return targets

    def _opened(self, path: str, piped: IO[bytes]) -> contextlib.AbstractContextManager[Source]:
        if path != STANDARD_INPUT:
            return opened(path, self._reading.encoding)
        piped.seek(0)
        pieces = iter(lambda: piped.read(1 << 16), b"")
        return contextlib.nullcontext(Source(pieces, path, self._reading.encoding))

    def _find(self, run: Run, source: Source, findings: IO[bytes]) -> _Read:
        read, failures = _Read(ColumnVerdicts(), findings.seek(0, os.SEEK_END)), self.failures
        documents, again = itertools.tee(
            d.pieces for d in open_file(source, self._reading, self._fail)
        )
        has_text = False
        for found, pieces in zip(
            run.find(documents, read.columns, source.path), again, strict=True
        ):
            pickle.dump((hash(tuple(pieces)), found), findings)
            has_text |= bool(pieces)
        pickle.dump((None, []), findings)
        if self.failures > failures and not has_text:
            raise InputError(f"{source.name}: nothing of it could be read")
        return read

    def _edit(
        self,
        run: Run,
        source: Source,
        read: _Read,
        findings: IO[bytes],
        target: str | None,
        out: IO[bytes],
    ) -> None:
        is_zipped = _is_to_be_zipped(source, target)
        if (is_zipped or source.is_parquet) and target is None and sys.stdout.isatty():
            raise InputError(f"{source.name}: the result is no text; give --out, or redirect it")
        findings.seek(read.place)
        with (
            gzip.GzipFile("", "wb", 6, out, mtime=0)
            if is_zipped
            else contextlib.nullcontext(out) as sink,
            contextlib.redirect_stderr(io.StringIO()),  # The first reading gave the notes.
        ):
            for document in open_file(source, self._reading, lambda _: None):
                digest, found = pickle.load(findings)
                if digest != hash(tuple(document.pieces)):
                    raise InputError(f"{source.name}: changed while it was read; redact a copy")
                sink.write(run.finish(document, found, read.columns))
        out.seek(0)

    def _save(self, data: IO[bytes], target: str | None) -> None:
        if target is not None:
            Path(target).parent.mkdir(parents=True, exist_ok=True)
            with reserved(target, force=self._force), atomic_write(target) as stream:
                shutil.copyfileobj(data, stream)
        self.successes += 1

    @contextlib.contextmanager
    def _reported(self) -> Iterator[int]:
        try:
            yield self.failures
        except (InputError, OSError) as error:
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        report_error(error)
        self.failures += 1


def _is_to_be_zipped(source: Source, target: str | None) -> bool:
    """Follows the input, unless the output's name gains or loses `.gz` beside the input's."""
    path, target = source.path.lower(), (target or "").lower()
    if target.endswith(".gz") and not path.endswith(".gz"):
        return True
    loses_it = path.endswith(".gz") and source.suffix and target.endswith(source.suffix)
    return source.is_gzipped and not loses_it
