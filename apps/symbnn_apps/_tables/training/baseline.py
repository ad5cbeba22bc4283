"""The rows that a linear baseline trains on."""

import numpy as np
from scipy import sparse

from symbnn_apps._tables.schema.columns import UNKNOWN
from symbnn_apps._tables.schema.training_set import TrainingSet

MOST_ROWS = 100_000


def design_matrix(data: TrainingSet) -> sparse.csr_matrix:
    """Returns the network's inputs, with a column for each known category."""
    dense, codes = data.inputs
    rows, columns = np.nonzero(codes != UNKNOWN)
    shape = (len(codes), data.schema.width - data.schema.dense_width)
    ones = sparse.csr_matrix((np.ones(len(rows)), (rows, codes[rows, columns])), shape)
    return sparse.hstack([sparse.csr_matrix(dense), ones], format="csr", dtype=float)
