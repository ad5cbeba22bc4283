"""Format 2 knows an unseen combination by its distance from the training rows that it keeps."""

from collections.abc import Mapping

import numpy as np

from symbnn_apps._tables.model._older.distance import nearest
from symbnn_apps._tables.model.familiarity import PlainFeatures
from symbnn_apps._tables.model.interface import block_rows
from symbnn_apps._tables.schema.schema import Inputs, Schema


def unseen_combinations(
    schema: Schema, records: Mapping[str, np.ndarray], inputs: Inputs
) -> np.ndarray:
    """Returns a reason for each row that is beyond reach of them, once all are whitened."""
    parts = ("centre", "scale", "whitening", "rows", "reach")
    centre, scale, whitening, kept, reach = (records[f"familiar_{name}"] for name in parts)
    features, reasons = PlainFeatures(schema), np.full(len(inputs.dense), "", object)
    for rows in block_rows(inputs, len(centre)):
        whitened = np.clip((features(inputs.take(rows)) - centre) / scale, -4, 4) @ whitening
        offsets = whitened - kept[nearest(whitened, kept)]
        far = np.flatnonzero(np.linalg.norm(offsets, axis=1) > reach)
        reasons[rows][far] = features.combinations(np.abs(offsets[far] @ whitening.T))
    return reasons
