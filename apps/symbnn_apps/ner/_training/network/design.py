"""The network and optimiser that suit each kind of encoder."""

from typing import NamedTuple

from symbnn_apps.ner._encoders.encoder import Encoder
from symbnn_apps.ner._model.network.layout import WindowLayout


class Design(NamedTuple):
    """The settings that users do not choose.

    Attributes:
        layout: The network's widths.
        heads: Networks trained side by side, and mixed.
        learning_rate: Adam's first rate, which falls to nothing.
        weight_decay: Of the point weights.
        initial_stddev: Of every Bayesian weight.
        vector_dropout: Share of the encoder's values that training drops.
        word_dropout: How often a token loses its whole vector.
    """

    layout: WindowLayout
    heads: int
    learning_rate: float
    weight_decay: float
    initial_stddev: float
    vector_dropout: float
    word_dropout: float


WORD_BY_WORD = Design(WindowLayout(), 1, 4e-3, 0.3, 0.035, 0.2, 0.05)
IN_CONTEXT = Design(WindowLayout(), 3, 1.5e-3, 0.3, 0.03, 0.2, 0.0)


def design_for(encoder: Encoder) -> Design:
    """Further heads cost little beside a contextual encoder, and much beside word vectors."""
    return IN_CONTEXT if encoder.is_contextual else WORD_BY_WORD
