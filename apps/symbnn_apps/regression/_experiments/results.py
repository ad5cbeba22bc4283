"""The finished runs of a long experiment, kept so that it can be resumed."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from symbnn_apps._files.errors import InputError
from symbnn_apps._files.files import PathLike, atomic_write
from symbnn_apps._files.source import read_text

Run = dict[str, Any]

RECIPE_VERSION = 4
"""The default recipe's runs are kept under this setting. Raise it when a change moves scores."""


class KeptRuns:
    """A JSON list of runs, read again around each run so that commands can share it.

    With no path, nothing is kept.
    """

    def __init__(self, path: PathLike | None) -> None:
        self._path = path
        self._read()

    def get(self, settings: Run, measure: Callable[..., Run], *args: Any) -> Run:
        """Returns the kept run with these settings, or else keeps `measure(*args)`."""
        for run in self._read():
            if all(run.get(name) == value for name, value in settings.items()):
                return run
        run = {name: value for name, value in settings.items() if value is not None}
        run |= measure(*args)
        if self._path is not None:
            lines = ",\n".join(map(json.dumps, [*self._read(), run]))
            with atomic_write(self._path) as stream:
                stream.write(f"[\n{lines}\n]\n".encode())
        return run

    def _read(self) -> list[Run]:
        if self._path is None or not Path(self._path).exists():
            return []
        try:
            return [
                {**run, "rmse": float(run["rmse"])} for run in json.loads(read_text(self._path))
            ]
        except (LookupError, TypeError, ValueError):
            raise InputError(f"{self._path} is not a file of results; name another") from None


def mean_and_error(values: Any) -> tuple[float, float | None]:
    """Returns the mean and its standard error, which a single value does not have."""
    error = float(np.std(values, ddof=1) / np.sqrt(len(values))) if len(values) > 1 else None
    return float(np.mean(values)), error
