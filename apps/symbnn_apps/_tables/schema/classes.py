"""A target whose values are classes."""

import dataclasses
import re
from typing import Any

import numpy as np

from symbnn_apps._files.errors import InputError
from symbnn_apps._tables.reading import spellings
from symbnn_apps._tables.reading.cells import Cells
from symbnn_apps._tables.reading.table import quoted
from symbnn_apps._tables.schema.columns import UNKNOWN, label_indices

MAX_CLASSES = 1_000
_FEW_CLASSES = 20


@dataclasses.dataclass
class Classes:
    """The column that a classifier predicts.

    Attributes:
        texts: Each class as the training table most often wrote it.
        values: Each class as Python gives it: text, a number or a boolean.
    """

    name: str
    texts: list[str]
    values: list[Any]

    def read(self, cells: Cells) -> np.ndarray:
        """Returns each row's index among the classes, `UNKNOWN`, or NaN for a missing cell."""
        codes, texts = cells.distinct
        own = [spellings.tidy(text) for text in self.texts]
        known = label_indices([*map(spellings.label, own)])
        if _are_codes(own):
            known["NA"] = np.nan
        # From Python, two classes may differ only in their case.
        exact = {text: index for index, text in enumerate(own)}
        found = [exact.get(text, known.get(spellings.label(text), UNKNOWN)) for text in texts]
        return np.array(found, float)[codes]


def rows_with_a_class(cells: Cells) -> np.ndarray:
    """Tells which rows have a class."""
    codes, texts = cells.distinct
    gaps = ["", "NA"] if _are_codes([t for t in texts if t not in ("", "NA")]) else [""]
    return np.array([text not in gaps for text in texts])[codes]


def learn_classes(cells: Cells, rows: np.ndarray) -> Classes:
    """Finds the classes in the chosen rows, and refuses a column that does not hold classes."""
    codes, texts = cells.distinct
    counts = np.bincount(codes[rows], minlength=len(texts))
    spelled: dict[str, str] = {}
    for code in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]:
        spelled.setdefault(spellings.label(texts[code]), texts[code])
    found = f"{cells.table.source}: target {quoted(cells.name)} has"
    if len(spelled) == 1:
        only = quoted(cells.text(rows[0]))
        raise InputError(f"{found} only one class, {only}; a classifier needs at least two")
    are_whole = all(re.fullmatch(r"0|-?[1-9]\d{0,17}", label) for label in spelled)
    is_measured = not are_whole and cells.kind()[0] == "number"
    most = _FEW_CLASSES if is_measured else min(MAX_CLASSES, max(_FEW_CLASSES, len(rows) // 2))
    if len(spelled) > most:
        raise InputError(
            f"{found} {len(spelled):,} different values in {len(rows):,} rows, and the limit is "
            f"{most:,}; to predict a continuous quantity, use `symbnn regress`"
        )
    values: dict[Any, str] = {text: text for text in spelled.values()}
    if are_whole:
        values = {int(label): text for label, text in spelled.items()}
    elif set(spelled) == {"true", "false"}:
        values = {label == "true": text for label, text in spelled.items()}
    return Classes(cells.name, [values[value] for value in sorted(values)], sorted(values))


def _are_codes(texts: list[str]) -> bool:
    """Among numbers or truth values, NA is a gap and not a class."""
    return all(spellings.is_number(t) or spellings.label(t) in spellings.TRUTHS for t in texts)
