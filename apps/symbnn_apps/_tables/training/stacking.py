"""Finding the shares of a mixture from rows that its members never saw (Yao et al., 2018)."""

import numpy as np
from scipy import special

_SHARES = np.linspace(0, 0.99, 100)


def stacked_share(one: np.ndarray, other: np.ndarray, imagined: int = 0) -> tuple[float, float]:
    """Returns the first member's best share, and what that gains over the second member alone.

    Args:
        one: Each row's log-likelihood under the first member.
        other: The same under the second.
        imagined: A prior, as a number of further rows that each member alone explains.
    """
    shares = np.stack([_SHARES, 1 - _SHARES])
    with np.errstate(divide="ignore", invalid="ignore"):
        mixed = np.logaddexp(*np.stack([one, other])[:, None] + np.log(shares)[..., None])
    totals = np.nansum(mixed, axis=1)
    best = np.argmax(totals + special.xlogy(imagined, shares).sum(axis=0))
    return float(_SHARES[best]), float(totals[best] - totals[0])
