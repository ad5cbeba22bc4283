"""Progress bars, which stay out of redirected logs."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress_bar(label: str, items: Iterable[Any] | None, *, wanted: bool, **options: Any) -> tqdm:
    """Returns a bar on standard error, which shows only on a terminal or in a notebook."""
    is_watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    return tqdm(items, label, disable=not (wanted and is_watched), **options)
