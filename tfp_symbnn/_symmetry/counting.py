"""Finding the hidden neurons that can still trade places, given the fixed entries."""

import warnings
from collections.abc import Sequence

import numpy as np

FixedEntries = tuple[np.ndarray, np.ndarray]
"""A kernel's mask and values, both of shape (..., inputs, outputs)."""


class SymmetryWarning(UserWarning):
    """Masks were asked for, and leave neurons interchangeable or cannot guarantee otherwise."""


def interchangeable_neurons(kernels: Sequence[FixedEntries]) -> list[int]:
    """Counts, in each hidden layer of a chain, the neurons that a symmetry can move.

    A symmetry is a joint permutation of the hidden layers that leaves every fixed entry and its
    value where it was. Neurons are told apart by colour refinement: inputs and outputs start with
    colours of their own, and each round recolours a hidden neuron by its fixed connections and the
    colours at their far ends. A neuron whose colour ends up unique cannot move, so no symmetry is
    missed. Only a contrived, perfectly regular pattern can be counted too high.
    """
    rng = np.random.default_rng(0)

    def hashes(labels: np.ndarray) -> np.ndarray:
        return rng.integers(2**64, size=labels.max() + 1, dtype=np.uint64)[labels] | np.uint64(1)

    def edge_hashes(mask: np.ndarray, values: np.ndarray) -> np.ndarray:
        labels = np.zeros(mask.shape, np.int64)
        labels[mask] = 1 + np.unique(values[mask], return_inverse=True)[1]
        by_position = hashes(labels).reshape(-1, *mask.shape[-2:])
        return (by_position * hashes(np.arange(len(by_position)))[:, None, None]).sum(axis=0)

    edges = [edge_hashes(*kernel) for kernel in kernels]
    hidden = [np.zeros(len(edge), np.int64) for edge in edges[1:]]
    colours = [np.arange(len(edges[0])), *hidden, np.arange(edges[-1].shape[1])]
    refined = True
    while refined:
        refined = False
        for depth in range(1, len(edges)):
            signature = (
                hashes(colours[depth])
                + hashes(colours[depth - 1]) @ edges[depth - 1]
                + edges[depth] @ hashes(colours[depth + 1])
            )
            new = np.unique(signature, return_inverse=True)[1]
            refined |= new.max() > colours[depth].max()
            colours[depth] = new
    return [int((np.bincount(layer)[layer] > 1).sum()) for layer in colours[1:-1]]


def warn_if_symmetric(kernels: Sequence[FixedEntries], scheme: str, stacklevel: int) -> None:
    """Issues a `SymmetryWarning`, with a remedy, if masks leave interchangeable neurons."""
    if scheme == "none" or not any(counts := interchangeable_neurons(kernels)):
        return
    sizes = [kernels[0][0].shape[-2], *(mask.shape[-1] for mask, _ in kernels)]
    findings, remedies = [], [] if scheme == "heavy" else ['use scheme="heavy"']
    for depth, count in enumerate(counts, start=1):
        if count:
            findings.append(f"{count} of {sizes[depth]} in hidden layer {depth}")
            widest = sizes[depth - 1] + sizes[depth + 1] - 1
            if sizes[depth] > widest:
                remedies.append(
                    f"narrow hidden layer {depth} to {widest} or put a layer of "
                    f"{sizes[depth]} beside it"
                )
    remedy = ", and ".join(remedies) or "mask every layer of the chain"
    warnings.warn(
        f"The {'-'.join(map(str, sizes))} network keeps interchangeable neurons "
        f"({', '.join(findings)}), so its posterior has equivalent modes. "
        f"To remove them, {remedy}.",
        SymmetryWarning,
        stacklevel=stacklevel + 1,
    )
