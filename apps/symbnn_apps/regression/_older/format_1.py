"""A regressor of format 1: one network, an unbounded tail, and no record of its training rows."""

from typing import Any

import numpy as np

from symbnn_apps._tables.model.table_model import Arrays, Metadata
from symbnn_apps._tables.schema.encoding import Notify
from symbnn_apps._tables.schema.schema import Inputs, Schema
from symbnn_apps.regression._model.likelihoods import TargetLikelihood
from symbnn_apps.regression._model.model import RegressionModel
from symbnn_apps.regression._model.noise import OUTPUTS_PER_TARGET, Noise, softplus


class Format1Model(RegressionModel):
    """No later format can hold its noise model, so it is saved again as it was."""

    @property
    def format_version(self) -> int:
        return 1

    @classmethod
    def saved_fields(cls, schema: Schema, metadata: Metadata, arrays: Arrays) -> dict[str, Any]:
        likelihoods = tuple(map(TargetLikelihood.real, schema.targets))
        return {"likelihoods": likelihoods}

    def _contents(self) -> tuple[Metadata, Arrays]:
        return {}, self.posterior.arrays

    def _noise(self, outputs: np.ndarray, least_noise: np.ndarray) -> Noise:
        centre, width, shift, ratio, share = np.split(outputs, OUTPUTS_PER_TARGET, axis=-1)
        core = softplus(width - 1.0)
        tail = core * np.exp(np.minimum(ratio + 1.1, 20.0)) + least_noise
        return Noise(
            np.stack([centre, centre + shift * tail / 2]),
            np.stack([core + least_noise, tail]),
            -softplus(np.stack([share - 2.0, 2.0 - share])),
        )

    def unfamiliar(self, inputs: Inputs, notify: Notify) -> np.ndarray:
        notify("this model cannot tell which rows are unfamiliar; train it again to learn that")
        return np.full(len(inputs.dense), "", object)

    def importances(self) -> dict[str, float]:
        return {}
