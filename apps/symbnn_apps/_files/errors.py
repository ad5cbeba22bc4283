"""The error that users are meant to see, and how it reaches the terminal."""

import sys
import unicodedata


class InputError(ValueError):
    """A file, model or option cannot be used. The message is one line that names the cause."""


def printable(text: str) -> str:
    """Returns `text` with control characters, line ends among them, written as escapes."""
    return "".join(
        char.encode("unicode_escape").decode() if _is_control(char) else char for char in text
    )


def _is_control(char: str) -> bool:
    reorders_text = "\u202a" <= char <= "\u202e" or "\u2066" <= char <= "\u2069"
    return reorders_text or unicodedata.category(char) in ("Cc", "Cs", "Zl", "Zp")


def note(message: str) -> None:
    """Prints one line on standard error."""
    print(printable(message), file=sys.stderr)


def report_error(error: Exception, path: str = "") -> str:
    """Prints and returns an error's line for users. `path` serves where the system names none."""
    message = str(error)
    if isinstance(error, OSError) and error.strerror:
        path = error.filename or path
        message = f"{path}: {error.strerror}" if path else error.strerror
    note(f"symbnn: error: {message}")
    return message
