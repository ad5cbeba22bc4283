"""What is kept between runs: converted transformers, and the states of training corpora."""

import contextlib
import hashlib
import json
import os
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import platformdirs

from symbnn_apps._files.errors import InputError


def cache_folder() -> Path:
    """Returns `SYMBNN_CACHE`, or else the user's usual folder. All in it can be made again."""
    return Path(os.environ.get("SYMBNN_CACHE") or platformdirs.user_cache_dir("symbnn"))


class StateCache:
    """One transformer's states of passages. Each is stored whole or not at all."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._database() as database:
            database.execute("PRAGMA page_size = 65536")
            database.execute("CREATE TABLE IF NOT EXISTS states (key BLOB PRIMARY KEY, rows BLOB)")

    def get(self, tokens: Sequence[str], lengths: Sequence[int]) -> np.ndarray | None:
        """Returns a passage's states, if they are kept."""
        with self._database() as database:
            query = "SELECT rows FROM states WHERE key = ?"
            found = database.execute(query, [_key(tokens, lengths)]).fetchone()
        return None if found is None else np.frombuffer(found[0], np.int8).reshape(len(tokens), -1)

    def put(self, tokens: Sequence[str], lengths: Sequence[int], states: np.ndarray) -> None:
        """Keeps a passage's states."""
        with self._database() as database:
            database.execute("PRAGMA synchronous = OFF")
            row = _key(tokens, lengths), states.tobytes()
            database.execute("INSERT OR IGNORE INTO states VALUES (?, ?)", row)

    @contextlib.contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            with contextlib.closing(sqlite3.connect(self._path, timeout=600)) as database, database:
                yield database
        except sqlite3.Error as error:
            raise InputError(
                f"{self._path}: {error}; delete that file, or set SYMBNN_CACHE to another folder"
            ) from None


def _key(tokens: Sequence[str], lengths: Sequence[int]) -> bytes:
    return hashlib.sha256(json.dumps([tokens, lengths]).encode()).digest()
