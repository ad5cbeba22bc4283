"""Fetching an encoder from Hugging Face: the one thing here that uses the internet."""

import contextlib
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub import errors
from tqdm import tqdm

from symbnn_apps._files.errors import InputError, note
from symbnn_apps.ner._encoders.transformer.folder import SMALL_FILES, WEIGHTS

_PATIENCE = 20  # Seconds to wait for the hub's first answer.


class _NoBar(tqdm):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options | {"disable": True})


def download(name: str, revision: str | None) -> Path:
    """Returns the folder of a model. The hub is not asked about a revision that is already here."""
    kept = _kept(name, revision)
    if kept and revision:
        return kept
    try:
        # Asked once. A download would try for half a minute, and print two lines for each try.
        huggingface_hub.model_info(name, revision=revision, timeout=_PATIENCE)
        folder = _snapshot(name, revision, offline=False)
        if not (folder / WEIGHTS).exists():
            note(f"downloading the encoder {name} from Hugging Face, once")
        # A snapshot's files come in threads, which Ctrl-C waits for, so the large one comes alone.
        with contextlib.suppress(errors.RemoteEntryNotFoundError):  # `Pretrained` will say so.
            huggingface_hub.hf_hub_download(name, WEIGHTS, revision=folder.name)
        return folder
    except Exception as error:  # The client passes on the errors of whichever transport it uses.
        if isinstance(error, OSError) and error.filename:
            raise
        if kept:
            return kept
        without = "choose --model fast, which needs no download" if revision else "leave that out"
        raise InputError(
            f"cannot download the encoder {name}: {_cause(error, revision)}, give a folder with "
            f"its files as --encoder, or {without}"
        ) from None


def _snapshot(name: str, revision: str | None, *, offline: bool) -> Path:
    options: dict[str, Any] = {"allow_patterns": SMALL_FILES, "tqdm_class": _NoBar}
    return Path(
        huggingface_hub.snapshot_download(
            name, revision=revision, local_files_only=offline, **options
        )
    )


def _kept(name: str, revision: str | None) -> Path | None:
    with contextlib.suppress(errors.LocalEntryNotFoundError, errors.HFValidationError):
        if ((folder := _snapshot(name, revision, offline=True)) / WEIGHTS).exists():
            return folder
    return None


def _cause(error: BaseException, revision: str | None) -> str:
    """Returns why a download failed and, after a semicolon, the nearest remedy."""
    if isinstance(error, errors.LocalEntryNotFoundError) and error.__cause__:
        error = error.__cause__
    status = error.response.status_code if isinstance(error, errors.HfHubHTTPError) else 0
    if isinstance(error, errors.OfflineModeIsEnabled):
        return "HF_HUB_OFFLINE is set; unset it for one run"
    if isinstance(error, errors.RevisionNotFoundError):
        return f"Hugging Face has no revision {revision} of it; unset any HF_ENDPOINT"
    if isinstance(error, errors.GatedRepoError):
        return f"its owner restricts it (HTTP {status}); ask for access and set HF_TOKEN"
    if isinstance(error, errors.HFValidationError) or status == 404:
        return "it is neither a folder nor a public model on Hugging Face; check the name"
    if isinstance(error, errors.RepositoryNotFoundError):  # It does not tell strangers which.
        return "there is no such model, or it needs a login (HTTP 401); check the name and HF_TOKEN"
    if status == 401:
        return "Hugging Face refused the login (HTTP 401); renew or unset HF_TOKEN"
    if status == 429:
        return "Hugging Face has had too many requests from here (HTTP 429); wait a few minutes"
    if status >= 500:
        return f"Hugging Face is out of service (HTTP {status}); try again later"
    if status:
        return f"Hugging Face or a proxy refused it (HTTP {status}); check the proxy and HF_TOKEN"
    why = " ".join(str(error).split())[:100] or type(error).__name__
    return f"Hugging Face cannot be reached ({why}); go online once"
