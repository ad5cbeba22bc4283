"""Writing users' text into cells, where it must stay text."""

import re
import unicodedata
from collections.abc import Callable

from symbnn_apps._files.errors import printable

_PIECE = re.compile("[^;|\t\n]+")
_FORMULA = re.compile(r'[\s"]*[=+\-−@]')
_NOT_CONTROLS = "\n\t"


def inert(cell: str, is_number: Callable[[str], bool] = lambda _: False) -> str:
    """Returns a user's cell so that no spreadsheet runs it and no terminal obeys it."""

    def marked(piece: re.Match[str]) -> str:
        is_formula = _FORMULA.match(unicodedata.normalize("NFKC", piece[0]))
        return f"'{piece[0]}" if is_formula and not is_number(piece[0].strip()) else piece[0]

    if cell.isalnum() and cell.isascii():
        return cell
    if not cell.isprintable():
        cell = re.sub("\r\n?", "\n", cell)
        cell = "".join(char if char in _NOT_CONTROLS else printable(char) for char in cell)
    # Where another separator is in use, each piece between those is a cell of its own.
    cell = _PIECE.sub(marked, cell)
    return f"'{cell}" if cell.startswith(tuple(_NOT_CONTROLS)) else cell
