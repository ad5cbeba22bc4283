"""From trained networks to their linearised Laplace posterior, kept as draws.

This is the method of `tfp_symbnn.laplace(form="draws")`. That function takes a backward pass for
each equation, through any kind of layer. For these three dense layers the equations have a closed
form, which keeps the posterior's cost at a small part of training's.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import linalg

from symbnn_apps._files.errors import InputError
from symbnn_apps._tables.model.interface import in_group
from symbnn_apps._tables.model.posterior import LinearisedEnsemble
from symbnn_apps._tables.model.residual import fit_residual
from symbnn_apps._tables.model.tangent import LAYERS, NetworkTangent
from symbnn_apps._tables.schema.schema import Inputs
from symbnn_apps._tables.schema.training_set import EncodedRows

_MOST_EQUATIONS = 1_280
_MOST_NUMBERS = 30_000_000  # In a network's equations.
_MOST_ROWS = 50_000
_MOST_PASSES = 8
_FEWEST_DRAWS, _MOST_DRAWS = 8, 32
_SAVED_NUMBERS = 2_000_000
# A function's chance, and how many times the weights' doubt and the residual's it then takes. Most
# gaps are harmless and a few hide a jump.
_SIZES = np.array([[0.55, 0.33, 0.12], [0.6, 1.1, 2.0], [0.1, 1.0, 4.0]])
_STEP = 0.5  # Of Newton's, from the trained weights towards the linear model's best.

Root = Callable[[np.ndarray, np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
"""Takes rows' outputs, targets and vectors v to Rv and the errors, all of shape (rows, locations).

RRᵀ is the likelihood's curvature in the locations. Errors of 0 leave the mean where it is.
"""


class TrainedNetwork(NamedTuple):
    """One network, as arrays that `NetworkTangent` explains.

    Attributes:
        weights: The means.
        stddevs: Each weight's standard deviation in the mean-field fit.
        priors: And in the prior, which is 0 for a fixed weight.
        rows: The indices of the rows that it trained on, unless it saw them all.
    """

    weights: dict[str, np.ndarray]
    stddevs: dict[str, np.ndarray]
    priors: dict[str, np.ndarray]
    rows: np.ndarray | None = None


class TrainedEnsemble(NamedTuple):
    """The networks, each one's share of the mixture, and the result of `find_contrasts`."""

    members: list[TrainedNetwork]
    shares: np.ndarray
    contrasts: np.ndarray

    def locations(self, inputs: Inputs) -> np.ndarray:
        """Returns the mixture's mean locations, for rows with no cell missing or unknown."""
        count = self.members[0].weights["linear"].shape[1]
        each = (NetworkTangent(own.weights, self.contrasts, inputs) for own in self.members)
        return np.tensordot(self.shares, [own.outputs[:, :count] for own in each], 1)


def linearise(networks: TrainedEnsemble, data: EncodedRows, root: Root) -> LinearisedEnsemble:
    """Returns the posterior of networks that were trained on `data`.

    Raises:
        InputError: Training diverged.
    """
    if not all(np.isfinite(w).all() for own in networks.members for w in own.weights.values()):
        raise InputError(
            "training diverged, so there is no model; look for extreme values in the table, "
            "or try another --seed"
        )
    size = sum(prior.size for own in networks.members for prior in own.priors.values())
    count = int(np.clip(_SAVED_NUMBERS // size - 1, _FEWEST_DRAWS, _MOST_DRAWS))
    arrays = {"shares": networks.shares, "contrasts": networks.contrasts, "sizes": _SIZES}
    for index, member in enumerate(networks.members):
        seen = data if member.rows is None else data.take(member.rows)
        rng = np.random.default_rng(index)
        changes = draw_changes(member, networks.contrasts, seen, root, count, rng)
        arrays |= in_group(f"member{index}", member.weights) | in_group(f"changes{index}", changes)

    def locations(inputs: Inputs) -> np.ndarray:
        found = networks.locations(inputs)
        return found - found.mean(axis=1, keepdims=True) if data.schema.classes else found

    residual = fit_residual(data, locations)
    return LinearisedEnsemble(data.schema, arrays | in_group("residual", residual._asdict()))


def draw_changes(
    member: TrainedNetwork,
    contrasts: np.ndarray,
    data: EncodedRows,
    root: Root,
    count: int,
    rng: np.random.Generator,
) -> dict[str, np.ndarray]:
    """Returns a step of the mean, and then `count` draws about it, for `NetworkTangent.moves`.

    Their precision is Σ JᵀΛJ + the prior's. Each is a draw from the prior, less a least-squares fit
    of what that does to the rows (Matheron's rule).
    """
    locations, rows = member.weights["linear"].shape[1], len(data.y)
    priors = member.priors | {"output": member.priors["output"][:, :locations]}
    scale = np.concatenate([priors[name].ravel() for name in LAYERS])
    most = min(_MOST_EQUATIONS, _MOST_NUMBERS // len(scale))
    passes = min(locations, max(_MOST_PASSES, most // rows))
    data = data.take(rng.permutation(rows)[: _MOST_ROWS // passes])
    equations, errors = _equations(member, contrasts, data, root, passes, most, rng)
    equations *= scale * (rows / len(data.y)) ** 0.5

    kernel = equations @ equations.T
    kernel[np.diag_indices_from(kernel)] += 1 + 1e-13 * np.trace(kernel)
    inverse, _ = linalg.lapack.dtrtri(np.linalg.cholesky(kernel), lower=True)
    is_exact = len(kernel) == rows * passes
    draws = np.vstack([0 * scale, rng.standard_normal((count, len(scale)))])
    seen = draws @ equations.T + rng.standard_normal((1 + count, len(kernel)))
    seen[0] = -_STEP * errors * is_exact  # A fit to sums would do worse on the rows themselves.
    draws -= seen @ inverse.T @ inverse @ equations
    parts = np.hsplit(np.float32(draws * scale), np.cumsum([priors[n].size for n in LAYERS[:-1]]))
    changes = {n: p.reshape(-1, *priors[n].shape) for n, p in zip(LAYERS, parts, strict=True)}
    if is_exact:
        return changes

    # Sums say less than their terms. Under the exact posterior, the rows' variances over their
    # noise's add up to the number of weights that they determine, so the draws are held to that.
    determined = len(kernel) - np.sum(inverse**2)
    data = data.take(slice(_MOST_EQUATIONS))
    tangent = NetworkTangent(member.weights, contrasts, data.inputs)
    moves = tangent.moves(changes)[1:]
    vectors, _ = root(tangent.outputs, data.y, rng.choice([-1.0, 1.0], moves.shape[1:]))
    total = rows * np.mean(np.sum(moves * vectors, axis=-1) ** 2)
    share = determined / total if total > determined else 1.0
    return {name: own * np.float32(share**0.5) for name, own in changes.items()}


def _equations(
    member: TrainedNetwork,
    contrasts: np.ndarray,
    data: EncodedRows,
    root: Root,
    passes: int,
    most: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Returns at most `most` equations A, such that AᵀA is Σ JᵀΛJ on average, and their errors.

    Each pass through a row takes some of its locations, with random signs. If that gives too many
    equations, neighbours are added together (a CountSketch).
    """
    locations, count = member.weights["linear"].shape[1], len(data.y) * passes
    together, blocks = -(-count // most), []
    size = together * max(1, 1_000 // together)
    for start in range(0, count, size):
        places = np.arange(start, min(start + size, count + -count % together))
        turns, rows = np.divmod(places, len(data.y))  # The turn of a filler is `passes`.
        tangent = NetworkTangent(member.weights, contrasts, data.inputs.take(rows))
        signs = rng.choice([-1.0, 1.0], (len(rows), locations))
        signs *= np.arange(locations) % passes == turns[:, None]
        vectors, errors = root(tangent.outputs, data.y[rows], signs)
        sums = [np.reshape(vectors * errors, (-1, together * locations)).sum(axis=1)[:, None]]
        for pair in tangent.factors(vectors.astype(np.float32)).values():
            before, after = (own.reshape(-1, together, own.shape[1]) for own in pair)
            sums.append((before.swapaxes(1, 2) @ after).reshape(len(before), -1))
        blocks.append(np.hstack(sums, dtype=np.float32))
    return np.vstack([own[:, 1:] for own in blocks], dtype=float), np.hstack(
        [own[:, 0] for own in blocks]
    )
