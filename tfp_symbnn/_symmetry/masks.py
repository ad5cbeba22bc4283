"""The masks of "Structured Partial Stochasticity in Bayesian Neural Networks"."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from symbnn_core import checks
from tfp_symbnn._backend import random
from tfp_symbnn._symmetry.counting import warn_if_symmetric

SCHEMES = ("heavy", "light", "heavy_random", "light_random", "none")


def symmetry_masks(
    sizes: Sequence[int], scheme: str = "heavy", *, seed: int | None = None
) -> list[np.ndarray]:
    """Returns one boolean array of shape (inputs, outputs) for each kernel, True where fixed.

    With k = min(inputs, outputs) − 1, "light" fixes (i, i) for i < k and "heavy" fixes (i, j) for
    i ≤ j < k. Every second kernel has the pattern rotated by 180°.

    Args:
        sizes: Widths from input to output. For convolutions, the numbers of channels.
        scheme: "heavy", "light", "none", or the controls "heavy_random" and "light_random", which
            fix as many entries at random places.
        seed: Seed of the random places.

    Warns:
        SymmetryWarning: Neurons stay interchangeable when all fixed entries have one value.
    """
    masks = build_masks(check_sizes(sizes), scheme, seed)
    warn_if_symmetric([(mask, np.zeros(mask.shape)) for mask in masks], scheme, stacklevel=2)
    return masks


def check_sizes(sizes: Any) -> list[int]:
    """Returns `sizes` as a list of at least two widths."""
    try:
        widths = [checks.positive_int("sizes", size) for size in sizes]
    except (TypeError, ValueError):
        widths = []
    if len(widths) < 2:
        checks.refuse("sizes", "at least two positive integers, from input to output", sizes)
    return widths


def build_masks(sizes: Sequence[int], scheme: str, seed: int | None) -> list[np.ndarray]:
    """`symmetry_masks` without the warning, for callers that know the fixed values."""
    checks.one_of("scheme", scheme, SCHEMES)
    seed = checks.optional_seed(seed)
    masks = []
    for depth, shape in enumerate(itertools.pairwise(sizes)):
        row, column = np.indices(shape)
        pattern = row <= column if scheme.startswith("heavy") else row == column
        mask = pattern & (column < min(shape) - 1) & (scheme != "none")
        masks.append(mask[::-1, ::-1].copy() if depth % 2 else mask)
    if scheme.endswith("random"):
        rng = np.random.default_rng(random.spawn_seeds(seed, 1))
        masks = [rng.permutation(mask.ravel()).reshape(mask.shape) for mask in masks]
    return masks
