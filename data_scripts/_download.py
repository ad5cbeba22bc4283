"""What the download scripts share."""

import http.client
import sys
import urllib.request
from collections.abc import Callable

from symbnn_apps._files.errors import InputError, report_error

_TIMEOUT_SECONDS = 60


def download(url: str) -> bytes:
    """Returns the body at `url`."""
    try:
        with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            return bytes(response.read())
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise InputError(f"cannot download {url}: {error}") from None


def run(main: Callable[[], None]) -> None:
    """Runs a script, turning a failure into one line and a non-zero exit."""
    try:
        main()
    except (InputError, OSError) as error:
        report_error(error)
        sys.exit(1)
