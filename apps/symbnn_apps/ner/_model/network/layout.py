"""What each layer of the window network reads, and the names of its weights."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

Head = dict[str, np.ndarray]
"""One network's weights: `hashed`, `embedding_kernel` and `embedding_bias`, and for `hidden` and
`output` the posterior's `_kernel_mean`, `_kernel_stddev`, `_bias_mean` and `_bias_stddev`. It may
have an `output_shortcut`, and with `steps` it runs in eight bits."""


class WindowLayout(NamedTuple):
    """The network's widths.

    Each token's encoding is mapped to an embedding. The hidden layer reads, in this order:

    1. the token's embedding;
    2. for each distance, left then right, a 1 and the start of that neighbour's embedding, or
       zeros beyond the sentence;
    3. the end of the embedding, averaged over the sentence, and then over the passage;
    4. the start of both nearest neighbours' inputs and of the token's, averaged over the mentions
       of the same word, in any case, in the passage.

    The output layer reads the token's hidden units, the first half of its left and of its right
    neighbour's, and the second half averaged over the word's mentions.

    A few hundred examples are too few to teach these layers a type. Then a shortcut adds a
    linear map of the token's own encoding to the logits.

    Attributes:
        embedding: Width of (1).
        neighbours: Width of (2) at each distance.
        summary: Width of each average in (3), and of the token's part of (4).
        context: Width of each neighbour's part of (4).
        hidden: Hidden units.
        hashed: Width of the learned embedding of each of the encoder's hashes.
    """

    embedding: int = 160
    neighbours: Sequence[int] = (96, 48, 24)
    summary: int = 32
    context: int = 48
    hidden: int = 256
    hashed: int = 8
