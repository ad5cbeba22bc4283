"""The posterior of a table model: a mixture of linearised networks, and a residual process."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from scipy import special

from symbnn_apps._tables.model.familiarity import PlainFeatures
from symbnn_apps._tables.model.interface import Draws, TablePosterior, block_rows, group_of
from symbnn_apps._tables.model.residual import ResidualProcess
from symbnn_apps._tables.model.tangent import NetworkTangent
from symbnn_apps._tables.schema.columns import UNKNOWN
from symbnn_apps._tables.schema.schema import Inputs, Schema

_STAND_INS = 16


class _Local(NamedTuple):
    """The posterior at a block of rows.

    Attributes:
        outputs: Shape (members, rows, outputs): each network's mean.
        moves: Shape (members, draws, rows, locations): draws of its locations, less their mean.
        blanks: Shape (members, rows, locations): the variance due to missing and unknown cells.
        shares: Shape (members, rows): each one's share of the mixture.
        heights: Shape (rows, ridges, directions): those of the residual process.
    """

    outputs: np.ndarray
    moves: np.ndarray
    blanks: np.ndarray
    shares: np.ndarray
    heights: np.ndarray


class LinearisedEnsemble(TablePosterior):
    """Its arrays are `memberN/`, `changesN/`, `shares`, `contrasts`, `residual/` and `sizes`.

    A function is one network, plus its derivative along a draw of its weights, plus the residual
    process. Each of those two is multiplied by a random size. `sizes` has a column for each choice,
    and rows for its chance and the two multiples. The first of the changes moves the mean.
    """

    FORMAT = 3

    def __init__(self, schema: Schema, arrays: Mapping[str, np.ndarray]) -> None:
        super().__init__(schema, arrays)
        self._shares, self._contrasts, self._sizes = (
            arrays[n] for n in ("shares", "contrasts", "sizes")
        )
        self._members, self._changes = (
            [group_of(arrays, f"{name}{index}") for index in range(len(self._shares))]
            for name in ("member", "changes")
        )
        self._residual = ResidualProcess(**group_of(arrays, "residual"))
        self._kept, self._outputs = (
            len(self._changes[0]["linear"]) - 1,
            len(self._members[0]["output"].T),
        )
        shape = (schema.width + self._contrasts.shape[1] + 1, schema.locations)
        if any(member["linear"].shape != shape for member in self._members):
            raise ValueError("the networks do not fit the columns")

    def draws(self, inputs: Inputs, count: int, seed: int) -> Iterator[Draws]:
        each = min(self._kept, math.ceil(count / len(self._members)))
        chosen = np.r_[0, 1 + np.random.default_rng(seed).permutation(self._kept)[:each]]
        changes = [{name: own[chosen] for name, own in one.items()} for one in self._changes]
        chances, of_weights, of_ridges = self._sizes[..., None, None]
        for rows in block_rows(
            inputs, len(self._members) * max(each, len(chances)) * self._outputs
        ):
            outputs, moves, blanks, shares, heights = self._at(inputs.take(rows), changes)
            ridges = np.sum(heights**2, axis=1) @ self._residual.slopes**2
            shares = shares[:, None]
            if self.schema.classes:  # Logits move together, so they need the draws themselves.
                outputs = outputs[:, None] + np.concatenate([moves, -moves], axis=1)
                variances = blanks[:, None] + np.sum(chances * of_ridges) ** 2 * ridges
                shares = shares / (2 * each)
            else:
                of_draws = np.mean(np.square(moves, dtype=float), axis=1, keepdims=True)
                variances = blanks[:, None] + of_weights**2 * of_draws + of_ridges**2 * ridges
                outputs, shares = outputs[:, None], shares * chances[..., 0]
            parts = np.broadcast_shapes(outputs.shape[:3], variances.shape[:3])
            found = (
                np.broadcast_to(own, parts + own.shape[3:])
                for own in (outputs, np.sqrt(variances), shares)
            )
            yield Draws(rows, *(own.reshape(-1, *own.shape[2:]) for own in found))

    def functions(
        self, inputs: Inputs, count: int, seed: int
    ) -> Iterator[tuple[slice, np.ndarray]]:
        rng, locations = np.random.default_rng(seed), self.schema.locations
        places = rng.random((count, 1))
        _, of_weights, of_ridges = rng.choice(self._sizes.T, count, p=self._sizes[0]).T
        mixes = of_weights[:, None] * rng.normal(0, self._kept**-0.5, (count, self._kept))
        slopes = rng.normal(size=(count, *self._residual.edges.shape[1:], locations))
        slopes *= of_ridges[:, None, None, None] * self._residual.slopes
        guesses = rng.normal(size=(count, 1, locations))
        for rows in block_rows(inputs, max(count, len(self._members) * self._kept) * self._outputs):
            outputs, moves, blanks, shares, heights = self._at(inputs.take(rows), self._changes)
            found = np.tensordot(heights, slopes, ((1, 2), (1, 2))).swapaxes(0, 1)
            members = np.sum(places > np.cumsum(shares, axis=0)[:-1, None], axis=0)
            cells = members, np.arange(members.shape[1])
            found += guesses * np.sqrt(blanks[cells])
            for member, own in enumerate(moves):
                found += (members == member)[..., None] * np.tensordot(mixes, own, 1)
            outputs = outputs[cells]
            outputs[..., :locations] += found
            yield rows, outputs

    def unseen_combinations(self, inputs: Inputs, records: Mapping[str, np.ndarray]) -> np.ndarray:
        features, residual = PlainFeatures(self.schema), self._residual
        reasons = np.full(len(inputs.dense), "", object)
        texts = np.array(features.combinations(residual.axes.T**2), object)
        for rows in block_rows(inputs, len(residual.axes)):
            places = residual.along_axes(features(inputs.take(rows)))
            for axis, low, high in residual.voids[::-1]:
                own = places[:, int(axis)]
                reasons[rows][(low < own) & (own < high)] = texts[int(axis)]
        return reasons

    def _at(self, inputs: Inputs, changes: list[dict[str, np.ndarray]]) -> _Local:
        locations, filled = self.schema.locations, inputs.filled()
        inside, trend = self._residual.split(self.schema, filled)
        is_blank, is_unknown = np.isnan(inputs.dense), inputs.codes == UNKNOWN
        rows = np.flatnonzero(is_blank.any(axis=1) | is_unknown.any(axis=1))
        heights = self._residual.heights(self.schema, filled)
        heights[rows, :, len(self.schema.dense_slices()) :] = (
            0  # Their place along the axes is not known.
        )
        commonest = np.array([*self.schema.category_starts().values()], np.int32)
        inside = inside._replace(codes=np.where(is_unknown, commonest, inputs.codes))
        # In float32, which does for the draws, a mean's last digits would depend on the block.
        precise, found = inside._replace(dense=inside.dense.astype(float)), []
        for index, (member, own) in enumerate(zip(self._members, changes, strict=True)):
            outputs = NetworkTangent(member, self._contrasts, precise).outputs
            blanks = np.zeros_like(trend)
            if len(rows):
                each = self._guesses(index, inside.take(rows), is_blank[rows], is_unknown[rows])
                outputs[rows], blanks[rows] = each.mean(axis=0), each.var(axis=0)[:, :locations]
            moves = NetworkTangent(member, self._contrasts, inside).moves(own)
            outputs[:, :locations] += trend + moves[0]
            found.append((outputs, moves[1:], blanks))
        outputs, moves, blanks = map(np.stack, zip(*found, strict=True))
        shares = self._shares[:, None] * np.ones(len(trend))
        if not self.schema.classes:
            # A network has less say in a row that it is less sure of. So in a gap, where the sharp
            # ones follow waves that no row has pinned down, the smooth ones take over.
            variances = np.mean(np.square(moves, dtype=float), axis=1) + 1e-30
            shares /= np.exp(np.mean(np.log(variances), axis=-1) / 2)
        return _Local(outputs, moves, blanks, shares / shares.sum(axis=0), heights)

    def _guesses(
        self, member: int, inputs: Inputs, is_blank: np.ndarray, is_unknown: np.ndarray
    ) -> np.ndarray:
        """Returns a member's outputs (tries, rows, outputs), with stand-ins in marked cells."""
        rng, tries = np.random.default_rng(member), self.schema.zeros(_STAND_INS)
        levels = (np.arange(_STAND_INS) + 0.5) / _STAND_INS
        tries.dense[:] = special.ndtri(levels)[:, None]
        tries.dense[:] = np.clip(rng.permuted(tries.dense, axis=0), *self._residual.ends)
        starts = self.schema.category_starts()
        for codes, column in zip(tries.codes.T, self.schema.categories, strict=True):
            picks = np.searchsorted(np.cumsum(column.shares()), levels)
            codes[:] = starts[column.name] + rng.permutation(picks)
        each = (
            Inputs(
                np.where(is_blank, dense, inputs.dense), np.where(is_unknown, codes, inputs.codes)
            )
            for dense, codes in zip(*tries, strict=True)
        )
        weights = self._members[member]
        found = np.stack([NetworkTangent(weights, self._contrasts, own).outputs for own in each])
        return found - found.mean(axis=-1, keepdims=True) if self.schema.classes else found
