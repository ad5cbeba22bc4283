"""The file format of saved models and checkpoints.

A file is a zip archive of `manifest.json` (`kind`, `format_version`, `metadata`, `arrays`) and one
`.npy` file for each array. Nothing in it is code, and object arrays are refused.
"""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from symbnn_apps._files.errors import InputError
from symbnn_apps._files.files import PathLike, atomic_write

_MANIFEST = "manifest.json"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, RuntimeError)


class Archive(NamedTuple):
    """What a saved file holds."""

    format_version: int
    metadata: dict[str, Any]
    arrays: dict[str, np.ndarray]


def save_archive(
    path: PathLike,
    kind: str,
    format_version: int,
    metadata: Mapping[str, Any],
    arrays: Mapping[str, np.ndarray],
    *,
    compress: bool = True,
) -> None:
    """Writes an archive atomically. `kind` is what it holds, such as "tagger"."""
    manifest = {
        "kind": kind,
        "format_version": format_version,
        "metadata": metadata,
        "arrays": list(arrays),
    }

    def member(name: str) -> zipfile.ZipInfo:
        info = zipfile.ZipInfo(name)  # Its date is fixed, so equal models are equal files.
        info.compress_type = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
        return info

    with atomic_write(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(member(_MANIFEST), json.dumps(manifest))
        for name, array in arrays.items():
            with archive.open(member(f"{name}.npy"), "w", force_zip64=True) as file:
                np.save(file, array, allow_pickle=False)


def load_archive(path: PathLike, kind: str, newest_version: int) -> Archive:
    """Reads an archive of the given kind.

    Raises:
        InputError: The file is damaged, of another kind, or newer than `newest_version`.
    """
    with open(path, "rb") as stream:
        try:
            with zipfile.ZipFile(stream) as archive:
                manifest = json.loads(archive.read(_MANIFEST))
                _check_manifest(path, manifest, kind, newest_version)
                arrays = {name: _read_array(archive, name) for name in manifest["arrays"]}
            return Archive(manifest["format_version"], dict(manifest["metadata"]), arrays)
        except InputError:
            raise
        except (*_DAMAGE, OSError):
            raise InputError(f"{path} is not a saved {kind}, or is cut short or damaged") from None


def saved_kind(path: PathLike) -> str | None:
    """Returns the kind that an archive says it is, or None for any other file."""
    with open(path, "rb") as stream:
        try:
            with zipfile.ZipFile(stream) as archive:
                return json.loads(archive.read(_MANIFEST))["kind"]
        except (*_DAMAGE, OSError):
            return None


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    # Reading the member whole checks its CRC before NumPy trusts the shape in its header.
    return np.load(io.BytesIO(archive.read(f"{name}.npy")), allow_pickle=False)


def _check_manifest(path: PathLike, manifest: Any, kind: str, newest_version: int) -> None:
    if manifest["kind"] != kind:
        raise InputError(f"{path} is a saved {manifest['kind']}, and this needs a {kind}")
    if manifest["format_version"] > newest_version:
        raise InputError(
            f"{path} has format version {manifest['format_version']} and this release reads up "
            f"to {newest_version}; upgrade tfp-symbnn"
        )
