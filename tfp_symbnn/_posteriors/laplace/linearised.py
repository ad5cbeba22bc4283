"""The posterior that `laplace` returns: for each network, a Gaussian over a linear model."""

import json
import math
from typing import Any

import keras
import numpy as np
from keras import ops

from symbnn_core import checks
from tfp_symbnn._backend import random
from tfp_symbnn._backend.tensors import Tensor
from tfp_symbnn._layers.plans import mean_outputs
from tfp_symbnn._posteriors.ensemble import Ensemble, in_turns
from tfp_symbnn._posteriors.interface import Posterior, Probe
from tfp_symbnn._posteriors.laplace import network
from tfp_symbnn._posteriors.laplace.residual import Residual
from tfp_symbnn._serialization import register
from tfp_symbnn._wrapper import Wrapper

_MOST_LOG_MOVE = 3.0  # Or else a few far draws of a logarithm would make up the whole mean.


def networks_of(model: keras.Layer) -> list[keras.Layer]:
    """Returns an ensemble's members, or else the one network."""
    return list(model.members) if isinstance(model, Ensemble) else [model]


class Gaussian(keras.Layer):
    """One network's posterior, over some columns: its weights, folded or not, and its splines.

    Args:
        form: "full" or "draws".
        positions: Where the covered variables stand among the network's weights.
        sizes: The numbers in those variables, the columns that they take, and `factor`'s rows.
        residual: The arguments of its `Residual`, or None.

    Attributes:
        scale: What multiplies each weight's column. Weight i reads column i modulo their number.
        mean: The columns' mean.
        factor: A matrix A. With z standard normal, the columns less their mean are z − z Aᵀ A in
            the full form. Otherwise its rows are draws, and they are z A.
    """

    def __init__(
        self, form: str, positions: list[int], sizes: list[int], residual: dict[str, Any] | None
    ) -> None:
        super().__init__(dtype=keras.config.floatx(), name="gaussian")
        self.form, self.positions, self.sizes = form, tuple(positions), tuple(sizes)
        self.residual = residual and Residual(**residual)
        weights, columns, rank = sizes
        columns += self.residual.splines * sum(self.residual.widths) if self.residual else 0
        self.scale, self.mean, self.factor = (
            self.add_weight(shape, "zeros", trainable=False)
            for shape in ((weights,), (columns,), (rank, columns))
        )
        self.built = True

    def changes(self, count: int, seed: Tensor | None) -> tuple[Tensor, Any]:
        """Returns draws, less their mean, of the weights and of the ridges' weights.

        Without a seed, the one draw is the mean's distance from the trained network.
        """
        factor = self.factor.value
        if seed is None:
            columns = self.mean.value[None]
        elif self.form == "full":
            noise = random.normal([count, factor.shape[1]], seed, self.dtype)
            columns = noise - noise @ ops.transpose(factor) @ factor
        else:
            columns = random.normal([count, factor.shape[0]], seed, self.dtype) @ factor
        size, width, _ = self.sizes
        weights = ops.tile(columns[:, :width], [1, math.ceil(size / width)])[:, :size] * self.scale
        if not self.residual:
            return weights, None
        seed = None if seed is None else random.salted(seed, 1)
        return weights, self.residual.weights_of(columns[:, width:], seed)

    def tangent(self, model: keras.Layer, likelihood: Any, inputs: Any) -> network.Tangent:
        """Runs the network once, and returns the posterior at those rows."""
        variables, residual = [model.weights[place] for place in self.positions], self.residual
        tangent, push = network.linearise(model, likelihood, inputs, variables)
        heights = residual.ridges(residual.projections(inputs)) if residual else None

        def moves(count: int, seed: Tensor | None) -> list[list[Tensor]]:
            weights, ridges = self.changes(count, seed)
            found = [push(network.shaped_as(weights[i], variables)) for i in range(count)]
            if not residual:
                return found
            found = [residual.added(own, heights @ ridges[i]) for i, own in enumerate(found)]
            return [list(map(_limited, tangent.links, own)) for own in found]

        centres = [f + shift for f, shift in zip(tangent.centres, *moves(1, None), strict=True)]
        return tangent._replace(centres=centres, moves=moves)


def _limited(link: Any, move: Tensor) -> Tensor:
    return _MOST_LOG_MOVE * ops.tanh(move / _MOST_LOG_MOVE) if link.is_logarithm else move


@register
class Linearised(Wrapper, Posterior):
    """What `laplace` returns. Calling it gives the trained model's own outputs.

    Attributes:
        model: The trained model, which it shares.
        loss: The likelihood, with any noise level that was estimated.
        form: "full", or "draws" if any network's is.
        covered: Names of the layers whose weights are uncertain.
        prior_stddev: The root of the prior's mean variance over those weights.
    """

    def __init__(
        self,
        model: keras.Layer,
        likelihood: Any,
        covered: list[str],
        prior_stddev: float,
        gaussians: list[dict[str, Any]],
        **kwargs: Any,
    ) -> None:
        self._arguments = json.dumps(gaussians)  # Keras would track lists and dictionaries.
        super().__init__(model, **kwargs)
        self.loss, self.covered, self.prior_stddev = likelihood, tuple(covered), prior_stddev
        self._has_far_draws = any(own.residual for own in self._gaussians)
        self.form = "draws" if any(own.form == "draws" for own in self._gaussians) else "full"

    def _add_state(self) -> None:
        self._gaussians = [Gaussian(**own) for own in json.loads(self._arguments)]

    def call(self, inputs: Any) -> Any:
        outputs = [mean_outputs(own, inputs) for own in networks_of(self.model)]
        if not isinstance(self.model, Ensemble):
            return outputs[0]
        return keras.tree.map_structure(lambda *each: ops.stack(each, axis=1), *outputs)

    def arrays(self, count: int, seed: int = 0) -> list[dict[str, Any]]:
        """Returns `count` whole functions of each network as NumPy arrays, to evaluate elsewhere.

        On the linearised scale, function i is the network's outputs, plus its derivative along
        `changes[0] + changes[i]`, plus `heights @ (ridges[0] + ridges[i])`. So entry 0 is the mean,
        and the rest are draws about it. For flat inputs x, with p = (x − centre) @ directions,
        `heights` is max(0, min(p − low, high − p)).

        Returns:
            For each network a dictionary. "variables" are the covered ones, and "changes" has an
            array (1 + count, ...) for each. With a residual process there are also "centre",
            "directions", "low", "high", and "ridges" of shape (1 + count, ridges, outputs).
            After `columns`, the ridges' weights are independent of the changes, and "slopes"
            (ridges, outputs) are their standard deviations under the size 1 of
            `symbnn_core.ridges.SIZES`.
        """
        count, found = checks.positive_int("count", count), []
        for number, model in enumerate(networks_of(self.model)):
            own, stream = self._gaussians[number], random.stream(seed, number)
            weights, ridges = zip(own.changes(1, None), own.changes(count, stream), strict=True)
            variables = [model.weights[place] for place in own.positions]
            ends = np.cumsum([math.prod(variable.shape) for variable in variables])
            parts = zip(np.hsplit(np.concatenate(weights), ends[:-1]), variables, strict=True)
            changes = [part.reshape(-1, *variable.shape) for part, variable in parts]
            arrays: dict[str, Any] = {"variables": variables, "changes": changes}
            if own.residual:
                names = ("centre", "directions", "low", "high")
                arrays |= {name: getattr(own.residual, name).numpy() for name in names}
                arrays["ridges"] = np.concatenate(ridges)
                if own.residual.slabs:
                    arrays["slopes"] = own.residual.amplitudes.numpy()
            found.append(arrays)
        return found

    def _probe(self, row: Any) -> Probe:
        probes = [network.probe(own, row) for own in networks_of(self.model)]
        ridges = [own.residual.directions.shape[1] for own in self._gaussians if own.residual]
        widest = max([own.widest for own in probes] + ridges)
        return Probe(probes[0].outputs, widest, any(own.is_opaque for own in probes))

    def _tangent(self, member: int, inputs: Any) -> network.Tangent:
        return self._gaussians[member].tangent(networks_of(self.model)[member], self.loss, inputs)

    def _draw_outputs(self, inputs: Any, probe: Probe, count: int, seed: Tensor) -> list[Tensor]:
        members = range(len(self._gaussians))
        each = math.ceil(count / len(members))
        draws = [self._tangent(i, inputs).draws(each, random.offspring(seed, i)) for i in members]
        return in_turns(draws, count)

    def _call_draw(self, inputs: Any, seed: Tensor) -> Any:
        return self._tangent(int(seed) % len(self._gaussians), inputs).function(seed)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "likelihood": keras.saving.serialize_keras_object(self.loss),
            "covered": list(self.covered),
            "prior_stddev": self.prior_stddev,
            "gaussians": json.loads(self._arguments),
        }
