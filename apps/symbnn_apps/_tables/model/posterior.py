"""The posterior of a table model: a mixture of linearised networks, and a residual process."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from scipy import special

from symbnn_apps._tables.model.familiarity import PlainFeatures, find_voids
from symbnn_apps._tables.model.interface import Draws, TablePosterior, block_rows, group_of
from symbnn_apps._tables.model.tangent import NetworkTangent
from symbnn_apps._tables.model.trend import Trend
from symbnn_apps._tables.schema.columns import UNKNOWN
from symbnn_apps._tables.schema.schema import Inputs, Schema
from symbnn_core import ridges

_STAND_INS = 16
_LEAST_MARGIN = 0.1  # A category's marks sum to 1, so along one axis there is only rounding.
_FARTHEST = 4.0  # In sds. In a combination, one extreme value is its own column's business.


class _Slabs(NamedTuple):
    """The residual process over `PlainFeatures`, as `laplace(...).arrays` names its parts.

    `slopes` has a first axis of members.
    """

    centre: np.ndarray
    directions: np.ndarray
    low: np.ndarray
    high: np.ndarray
    slopes: np.ndarray


class _Local(NamedTuple):
    """The posterior at a block of rows.

    Attributes:
        outputs: Shape (members, rows, outputs): each network's mean.
        moves: Shape (members, draws, rows, locations): draws of its locations, less their mean.
        blanks: Shape (members, rows, locations): the variance due to missing and unknown cells.
        heights: Shape (rows, slabs): those of the residual process.
    """

    outputs: np.ndarray
    moves: np.ndarray
    blanks: np.ndarray
    heights: np.ndarray


class LinearisedEnsemble(TablePosterior):
    """Its arrays are `memberN/`, `changesN/`, `shares`, `contrasts`, `slabs/` and `trend/`.

    A function is one network, plus its derivative along a draw of its weights, plus the residual
    process.
    """

    FORMAT = 3

    def __init__(self, schema: Schema, arrays: Mapping[str, np.ndarray]) -> None:
        super().__init__(schema, arrays)
        self._shares, self._contrasts = arrays["shares"], arrays["contrasts"]
        self._members, self._changes = (
            [group_of(arrays, f"{name}{index}") for index in range(len(self._shares))]
            for name in ("member", "changes")
        )
        self._slabs = _Slabs(**group_of(arrays, "slabs"))
        self._trend, self._features = Trend(**group_of(arrays, "trend")), PlainFeatures(schema)
        self._is_principal = np.count_nonzero(self._slabs.directions, axis=0) > 1
        self._kept = self._changes[0]["linear"].shape[1]
        self._outputs = self._members[0]["output"].shape[1]
        shape = (schema.width + self._contrasts.shape[1] + 1, schema.locations)
        if any(member["linear"].shape != shape for member in self._members):
            raise ValueError("the networks do not fit the columns")

    def draws(self, inputs: Inputs, count: int, seed: int) -> Iterator[Draws]:
        each = min(self._kept, math.ceil(count / len(self._members)))
        chosen = np.random.default_rng(seed).permutation(self._kept)[:each]
        changes = [{n: own.take(chosen, 1) for n, own in one.items()} for one in self._changes]
        sizes, chances = ridges.SIZES[:, None, None], ridges.CHANCES[:, None]
        for rows in block_rows(inputs, len(self._members) * (each + len(sizes)) * self._outputs):
            outputs, moves, blanks, heights = self._at(inputs.take(rows), changes)
            outputs, variances, shares = (
                outputs[:, None],
                blanks[:, None],
                self._shares[:, None, None],
            )
            slabs = (heights**2 @ self._slabs.slopes**2)[:, None]
            if self.schema.classes:  # Logits move together, so they need the draws themselves.
                outputs = outputs + np.stack([moves, -moves], 2).reshape(
                    len(moves), -1, *moves.shape[2:]
                )
                levels = (np.arange(2 * each) // 2 + 0.5) / each
                variances = variances + ridges.sizes_at(levels)[:, None, None] ** 2 * slabs
                shares = shares / (2 * each)
            else:
                variances = variances + np.mean(np.square(moves, dtype=float), 1, keepdims=True)
                variances, shares = variances + sizes**2 * slabs, shares * chances
            parts = np.broadcast_shapes(outputs.shape[:2], variances.shape[:2])
            found = (
                np.broadcast_to(own, parts + own.shape[2:]).reshape(-1, *own.shape[2:])
                for own in (outputs, np.sqrt(variances), shares)
            )
            yield Draws(rows, *found)

    def functions(
        self, inputs: Inputs, count: int, seed: int
    ) -> Iterator[tuple[slice, np.ndarray]]:
        rng, locations = np.random.default_rng(seed), self.schema.locations
        members = rng.choice(len(self._shares), count, p=self._shares / self._shares.sum())
        sizes = ridges.sizes_at(rng.random((count, 1, 1)))
        mixes = rng.normal(0, self._kept**-0.5, (count, self._kept))
        slopes = rng.normal(0, sizes * self._slabs.slopes[members])
        guesses = rng.normal(size=(count, 1, locations))
        for rows in block_rows(inputs, max(count, len(self._members) * self._kept) * self._outputs):
            outputs, moves, blanks, heights = self._at(inputs.take(rows), self._changes)
            found = np.tensordot(heights, slopes, (1, 1)).swapaxes(0, 1)
            found += guesses * np.sqrt(blanks[members])
            for member, own in enumerate(moves):
                found[members == member] += np.tensordot(mixes[members == member], own, 1)
            outputs = outputs[members]
            outputs[..., :locations] += found
            yield rows, outputs

    def survey(self, inputs: Inputs) -> dict[str, np.ndarray]:
        places = np.vstack([own for _, own in self._along_axes(inputs)])
        return {"axis_voids": find_voids(places.T, places.shape[1], _LEAST_MARGIN)}

    def unseen_combinations(self, inputs: Inputs, records: Mapping[str, np.ndarray]) -> np.ndarray:
        reasons = np.full(len(inputs.dense), "", object)
        texts = self._features.combinations(self._axes()[1].T ** 2)
        for rows, places in self._along_axes(inputs):
            for axis, low, high in records["axis_voids"][::-1]:
                own = places[:, int(axis)]
                reasons[rows][(low < own) & (own < high)] = texts[int(axis)]
        return reasons

    def _axes(self) -> tuple[np.ndarray, np.ndarray]:
        """Returns what standardises the features, and the slabs' principal axes among those."""
        directions = self._slabs.directions
        scales = np.abs(directions[:, ~self._is_principal]).max(axis=1)
        return scales, np.unique(directions[:, self._is_principal], axis=1) / scales[:, None]

    def _along_axes(self, inputs: Inputs) -> Iterator[tuple[slice, np.ndarray]]:
        scales, axes = self._axes()
        for rows in block_rows(inputs, len(scales)):
            standard = (self._features(inputs.take(rows)) - self._slabs.centre) * scales
            yield rows, np.clip(standard, -_FARTHEST, _FARTHEST) @ axes

    def _at(self, inputs: Inputs, changes: list[dict[str, np.ndarray]]) -> _Local:
        locations, slabs = self.schema.locations, self._slabs
        inside, whole, trend = self._trend.split(self.schema, inputs.filled())
        is_blank, is_unknown = np.isnan(inputs.dense), inputs.codes == UNKNOWN
        rows = np.flatnonzero(is_blank.any(axis=1) | is_unknown.any(axis=1))
        places = (self._features(whole) - slabs.centre.astype(float)) @ slabs.directions
        heights = ridges.heights(places, slabs.low, slabs.high)
        heights[np.ix_(rows, self._is_principal)] = 0  # Their place along those is not known.
        commonest = np.array([*self.schema.category_starts().values()], np.int32)
        inside = inside._replace(codes=np.where(is_unknown, commonest, inputs.codes))
        # In float32, which does for the draws, a mean's last digits would depend on the block.
        inside, found = inside._replace(dense=inside.dense.astype(float)), []
        for index, (member, own) in enumerate(zip(self._members, changes, strict=True)):
            tangent = NetworkTangent(member, self._contrasts, inside, self._trend.reach)
            outputs, blanks = tangent.outputs, np.zeros_like(trend)
            if len(rows):
                each = self._guesses(index, inside.take(rows), is_blank[rows], is_unknown[rows])
                outputs[rows], blanks[rows] = each.mean(axis=0), each.var(axis=0)[:, :locations]
            outputs[:, :locations] += trend
            found.append((outputs, tangent.moves(own).swapaxes(0, 1), blanks))
        outputs, moves, blanks = map(np.stack, zip(*found, strict=True))
        return _Local(outputs, moves, blanks, heights)

    def _guesses(
        self, member: int, inputs: Inputs, is_blank: np.ndarray, is_unknown: np.ndarray
    ) -> np.ndarray:
        """Returns a member's outputs (tries, rows, outputs), with stand-ins in marked cells."""
        rng, tries = np.random.default_rng(member), self.schema.zeros(_STAND_INS)
        levels = (np.arange(_STAND_INS) + 0.5) / _STAND_INS
        tries.dense[:] = special.ndtri(levels)[:, None]
        tries.dense[:] = np.clip(rng.permuted(tries.dense, axis=0), *self._trend.ends)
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
        weights, reach = self._members[member], self._trend.reach
        found = np.stack(
            [NetworkTangent(weights, self._contrasts, own, reach).outputs for own in each]
        )
        return found - found.mean(axis=-1, keepdims=True) if self.schema.classes else found
