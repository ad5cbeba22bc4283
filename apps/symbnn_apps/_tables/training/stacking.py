"""Finding the shares of a mixture from rows that its members never saw (Yao et al., 2018)."""

import numpy as np


def stacked_share(
    one: np.ndarray, other: np.ndarray, shares: np.ndarray, log_prior: np.ndarray | float = 0.0
) -> float:
    """Returns the one of `shares` that the first member should have.

    Args:
        one: Each row's log-likelihood under the first member.
        other: The same under the second.
        shares: The shares to try.
        log_prior: What is believed of each beforehand, up to a constant.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        mixed = np.logaddexp(one + np.log(shares)[:, None], other + np.log1p(-shares)[:, None])
    return float(shares[np.argmax(np.nansum(mixed, axis=1) + log_prior)])
