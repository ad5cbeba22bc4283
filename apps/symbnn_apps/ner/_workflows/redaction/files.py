"""Redacting files, folders and standard input, carrying on past a bad file."""

import contextlib
import gzip
import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO, cast

from tqdm import tqdm

from symbnn_apps._files.errors import InputError, report_error
from symbnn_apps._files.files import atomic_write, reserved
from symbnn_apps._files.guard import check_outputs
from symbnn_apps._files.inputs import find_files
from symbnn_apps._files.source import STANDARD_INPUT, Source, opened
from symbnn_apps.ner._workflows.redaction.redactor import Redactor

_IN_MEMORY_BYTES = 1 << 22


class Job:
    """Inputs, and where each goes. Making one refuses outputs that would lose a file.

    Args:
        paths: Files, folders, or "-" for standard input.
        out: None for standard output; a file for one input; else a folder that mirrors them.
        force: Whether to replace outputs that exist.
    """

    def __init__(self, paths: Sequence[str], out: str | None, *, force: bool) -> None:
        self.failures = 0
        self.successes = 0
        self._force = force
        self._targets: dict[str, str | None] = {}
        is_folder = len(paths) > 1 or any(map(os.path.isdir, [*paths, out or ""]))
        self._folder = out if out and (is_folder or out.endswith(("/", os.sep))) else None
        for path in paths:
            self._add(path, out, keeps_name=len(paths) > 1)
        if self._folder and os.path.isfile(self._folder):
            raise InputError(f"{out} is a file; for several inputs, --out names a folder")
        check_outputs(
            self._targets.values(), self._targets, force=force, makes_folders=bool(self._folder)
        )

    def _add(self, path: str, out: str | None, *, keeps_name: bool) -> None:
        if path == STANDARD_INPUT and self._folder:
            raise InputError(f"standard input has no name to take in the folder {out}")
        files, top = [path], os.path.dirname(os.path.abspath(path))
        if path != STANDARD_INPUT and os.path.isdir(path):
            if out and Path(out).resolve().is_relative_to(Path(path).resolve()):
                raise InputError(f"--out must lie outside {path}, apart from the originals")
            files, top = find_files([path], self._fail), top if keeps_name else path
        for file in files:
            below = os.path.relpath(file, top)
            self._targets[file] = os.path.join(self._folder, below) if self._folder else out

    def run(self, redactor: Redactor) -> None:
        """Redacts each input. One that fails as a whole is reported, and none of it is written."""
        shown = None if any(self._targets.values()) else True
        for path, target in tqdm(self._targets.items(), "redacting", delay=1, disable=shown):
            with tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES) as spool:
                redacted = cast(BinaryIO, spool)
                try:
                    if not self._redact(redactor, path, target, redacted):
                        continue
                    redacted.seek(0)
                    if target is not None:
                        self._save(redacted, target)
                except (InputError, OSError) as error:
                    self._fail(error)
                    continue
                if target is None:
                    shutil.copyfileobj(redacted, sys.stdout.buffer)
            self.successes += 1

    def _redact(self, redactor: Redactor, path: str, target: str | None, out: BinaryIO) -> bool:
        """Writes an input to `out`, and tells whether anything but bad records was in it."""
        failures = self.failures
        with opened(path, redactor.encoding) as source, contextlib.ExitStack() as stack:
            is_zipped = _is_to_be_zipped(source, target)
            if (is_zipped or source.is_parquet) and target is None and sys.stdout.isatty():
                raise InputError(
                    f"{source.name}: the result is no text; give --out, or redirect it"
                )
            if is_zipped:
                out = cast(BinaryIO, stack.enter_context(gzip.GzipFile("", "wb", 6, out, mtime=0)))
            redactor.write(source, out, self._fail)
            return out.tell() > 0 or self.failures == failures

    def _save(self, data: BinaryIO, target: str) -> None:
        Path(target).parent.mkdir(parents=True, exist_ok=True)
        with reserved(target, force=self._force), atomic_write(target) as stream:
            shutil.copyfileobj(data, stream)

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
