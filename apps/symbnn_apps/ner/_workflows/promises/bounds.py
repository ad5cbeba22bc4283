"""Lower bounds on a share of dependent trials, and thresholds that keep such a bound.

The bound is Clopper and Pearson's, at the effective sample size of Korn and Graubard (1998).
Thresholds are tested in a fixed order up to the first failure, which costs no confidence (Learn
then Test, Angelopoulos et al., 2021).
"""

import math
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from symbnn_apps._files.errors import InputError
from symbnn_apps.ner._text.passages import PASSAGE_TOKENS

LEVEL = 0.95
FEWEST_DOCUMENTS = 10

_CORRELATION = 0.05
_TELLING_ERRORS = 10


class Clusters(NamedTuple):
    """For each trial, the numbers of its document, and of its name within that document.

    If they `are_stretches`, these documents were only cut from a few long ones.
    """

    document: np.ndarray
    name: np.ndarray
    are_stretches: bool = False

    @classmethod
    def of(cls, mentions: Iterable[tuple[int, str]], are_stretches: bool = False) -> "Clusters":
        """Numbers pairs of document and name."""
        numbers: dict[Hashable, int] = {}
        rows = [(d, numbers.setdefault((d, n.casefold()), len(numbers))) for d, n in mentions]
        document, name = np.array(rows, int).reshape(-1, 2).T
        return cls(document, name, are_stretches)

    def at(self, chosen: np.ndarray) -> "Clusters":
        """Returns the groups of the chosen trials."""
        return Clusters(self.document[chosen], self.name[chosen], self.are_stretches)


def units(parts: Sequence[tuple[Hashable, int]]) -> tuple[np.ndarray, int]:
    """Numbers the tokens of (document, length) parts by document, and counts the documents.

    Too few documents cannot show how they differ, so then their stretches are numbered instead.
    """
    numbers: dict[Hashable, int] = {}
    documents = [numbers.setdefault(document, len(numbers)) for document, _ in parts]
    unit = np.repeat(documents, [length for _, length in parts])
    if len(numbers) < FEWEST_DOCUMENTS:
        unit += np.arange(len(unit)) // PASSAGE_TOKENS * len(numbers)
    return unit, len(numbers)


def effective_size(right: np.ndarray, groups: Clusters) -> float:
    """Returns how many independent trials would say as much as these outcomes, or chances.

    Documents may differ more than chance allows, which shows in their totals. That says little
    when errors are few, so some dependence is taken for granted: a name's mentions in one document
    count as one trial, and its other names as slightly correlated. Stretches of one text have less
    reason to differ, so there that correlation fades as errors come to show how they do.
    """
    sizes = np.bincount(groups.document)
    if (documents := np.count_nonzero(sizes)) < 2:
        return 0.0
    size, share = len(right), right.mean()
    pairs_in_names = np.square(np.bincount(groups.name)).sum()
    inflation = pairs_in_names / size
    if right.dtype == bool and 0 < share < 1:
        spread = np.square(np.bincount(groups.document, right - share)).sum()
        spread *= documents / (documents - 1)
        inflation = max(inflation, spread / (size * share * (1 - share)))
    errors = (1 - share) * size**2 / pairs_in_names if groups.are_stretches else 0
    correlation = _CORRELATION / (1 + errors / _TELLING_ERRORS)
    inflation += correlation * (np.square(sizes).sum() - pairs_in_names) / size
    few_documents = special.ndtri(LEVEL) / special.stdtrit(documents - 1, LEVEL)
    return float(size / inflation * few_documents**2)


def lower_bound(right: np.ndarray, groups: Clusters) -> float:
    """Returns a share that the true one exceeds, with confidence `LEVEL`.

    The bound allows for one error more than was seen. Errors come in clumps, and a sample tends to
    miss the largest, so here that allowance is as large as the worst document's errors.
    """
    if not (size := effective_size(right, groups)):
        return 0.0
    more = max(0.0, np.bincount(groups.document, ~right).max() * size / len(right) - 1)
    return clopper_pearson(right.mean() * size / (size + more), size + more)


def clopper_pearson(share: float, size: float) -> float:
    """Returns the one-sided lower bound for independent trials."""
    if not share:
        return 0.0
    return float(special.betaincinv(share * size, (1 - share) * size + 1, 1 - LEVEL))


def last_to_pass(grid: Sequence[float], bounds: Iterable[float], wanted: float) -> float | None:
    """Returns the threshold before the first whose bound is under `wanted`, or None."""
    passed = None
    for threshold, bound in zip(grid, bounds, strict=True):
        if bound < wanted:
            break
        passed = threshold
    return passed


def why_not(
    measure: str, wanted: float, offer: str, right: np.ndarray, groups: Clusters
) -> InputError:
    """Refuses `wanted` with an `offer`, and says if a few more such trials would likely show it."""
    size = effective_size(right, groups)
    opening = f"cannot promise {measure} {wanted:g}"
    if not size:
        return InputError(f"{opening}: the labels are too few; label {FEWEST_DOCUMENTS} documents")
    for factor in (1.5, 2, 3):
        if clopper_pearson(right.mean(), factor * size) >= wanted:
            return InputError(
                f"{opening}: the labels are too few; {offer}. "
                f"Ask for less, or label about {factor} times as much"
            )
    return InputError(
        f"{opening}: {offer}. Ask for less, or adapt the model with `ner train --init`"
    )


def rounded_down(bound: float) -> str:
    """Writes a lower bound so that it still is one."""
    return f"{math.floor(1000 * bound) / 1000:.3f}"


def scope(documents: int) -> str:
    """Says where a bound from so many documents holds."""
    if documents < FEWEST_DOCUMENTS:
        return (
            f"on more of the same text, with {LEVEL:.0%} confidence; a promise for other "
            f"documents needs {FEWEST_DOCUMENTS} labelled ones, and this has {documents}"
        )
    return f"on documents like these {documents:,}, with {LEVEL:.0%} confidence"
