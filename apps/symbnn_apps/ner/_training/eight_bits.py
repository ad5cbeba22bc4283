"""Measuring a trained model's activations, so that it can run in eight bits."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from symbnn_apps.ner._corpora.sentences import passages_from_sentences
from symbnn_apps.ner._corpora.training_set import Corpus
from symbnn_apps.ner._model.runner import Runner
from symbnn_apps.ner._model.trained import TaggerModel
from symbnn_apps.ner._settings import TagSettings

_PASSAGES = 20  # Of each corpus.
_LARGEST = np.array([127, 255])  # Bytes for the hidden layer's input, and for its output.


def in_eight_bits(model: TaggerModel, corpora: Sequence[Corpus]) -> TaggerModel:
    """Gives each head the `steps` with which its largest activations on these corpora fit a byte.

    The steps are fixed, so that rounding depends on no other text in a batch. They are whole
    numbers, so that the 1 that marks a neighbour is exact.
    """
    runner, peaks = Runner(model, TagSettings()), np.ones((len(model.heads), 2))
    for corpus in corpora:
        passages = [*passages_from_sentences(corpus.sentences)]
        for passage in passages[:: 1 + len(passages) // _PASSAGES]:
            means = runner.find_spans([passage])[0].members
            for peak, mean, network in zip(peaks, means, runner.network.members, strict=True):
                largest = np.abs(mean.inputs).max() / network.input_grid.steps
                np.maximum(peak, [largest, mean.hidden.max()], out=peak)
    steps = np.maximum(_LARGEST // peaks, 1).astype(np.float32)
    heads = [head | {"steps": own} for head, own in zip(model.heads, steps, strict=True)]
    return dataclasses.replace(model, heads=heads)
