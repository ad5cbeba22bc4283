"""Files of format 1, whose calibrator has other clues. They must go on tagging as they did."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from symbnn_apps._files.archive import Archive
from symbnn_apps.ner._encoders.vector_table import NO_ROW
from symbnn_apps.ner._encoders.word_vectors import WordVectors
from symbnn_apps.ner._model._older.draws import DrawnCalibrator, LogOdds, group_means, regression
from symbnn_apps.ner._model.network.decoding import Spans, continues, is_open, logit, softmax
from symbnn_apps.ner._model.network.heads import Passes, head_in
from symbnn_apps.ner._model.network.layout import WindowLayout
from symbnn_apps.ner._model.network.mean_pass import MeanPass
from symbnn_apps.ner._model.trained import TaggerModel
from symbnn_apps.ner._text.spelling import LONGEST_READ, bucket, in_capitals, plain, shape_of

_BITS = 1 << 23


def model_in(archive: Archive) -> TaggerModel:
    """Returns the model: one head on word vectors."""
    _, metadata, arrays = archive
    encoder = WordVectors.from_arrays(arrays)
    calibrator = _WithMemory(arrays["calibration"], arrays.get("memory"), encoder)
    labels, heads = [str(label) for label in metadata["labels"]], [head_in(arrays, "weights/")]
    layout = WindowLayout(**metadata["layout"])
    return TaggerModel(labels, layout, encoder, heads, metadata["training"], calibrator)


class _WithMemory(DrawnCalibrator):
    """A calibrator whose clues need a `memory` of the training corpus. It may have no weights."""

    def __init__(self, weights: np.ndarray, memory: Any, encoder: WordVectors) -> None:
        self._weights, self._memory, self._encoder = weights, memory, encoder

    def probabilities(
        self, values: np.ndarray, passes: Passes, spans: Spans, log_odds: LogOdds
    ) -> np.ndarray:
        if not self._weights.size:
            return 1 / (1 + np.exp(-values))
        clues = _clues(passes.members[0], spans, log_odds.draws, self._memory, self._encoder)
        return regression(values, clues, self._weights)


def _recall(memory: np.ndarray, keys: Iterable[str], labels: int) -> np.ndarray:
    """Tells from a table of hashed bits whether training gave each key each label, or none."""
    slots = np.fromiter((bucket(key.lower(), _BITS) for key in keys), int)
    places = (slots[:, None] + np.arange(labels + 1)) % _BITS
    return (memory[places // 8] >> places % 8 & 1).astype(bool)


def _clues(
    mean: MeanPass, spans: Spans, draws: np.ndarray, memory: np.ndarray, encoder: WordVectors
) -> list[np.ndarray]:
    """Returns the clues of each entity's `draws` of log odds. Saved models rely on the order."""
    log_odds = draws.mean(axis=1)
    batch, probabilities = mean.batch, softmax(mean.logits).astype(float)
    every = np.arange(probabilities.shape[1])
    labels = len(every) // 4
    tokens, classes = spans.tokens_and_classes()
    firsts, lengths = np.searchsorted(tokens, spans.start), spans.end - spans.start
    token_label = (classes - 1) // 4

    def over_entity(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values.astype(float), firsts) / lengths

    # What the entity looks like.
    words = [batch.words[word] for word in batch.word[tokens].tolist()]
    shapes = [shape_of(word[:LONGEST_READ]) for word in batch.words]
    is_label = np.eye(labels)[spans.label].T
    looks = [
        *is_label,
        over_entity(np.array([len(word) < 4 for word in words])),
        np.log(lengths),
        over_entity(
            np.array([encoder.table.row(plain(word[:LONGEST_READ])) == NO_ROW for word in words])
        ),
        over_entity(np.array([shapes[word][0] == "X" for word in batch.word[tokens].tolist()]))
        == 0,
    ]

    # What its words, and the whole name, were in training.
    bounds = zip(firsts.tolist(), (firsts + lengths).tolist(), strict=True)
    in_training = _recall(memory, batch.words, labels)
    as_word = in_training[batch.word[tokens]]
    as_name = _recall(memory, ("\n" + " ".join(words[a:b]) for a, b in bounds), labels)
    same_word = as_word[np.arange(len(words)), token_label]
    same_name = as_name[np.arange(len(lengths)), spans.label]
    in_a_name = over_entity(as_word[:, :-1].sum(axis=1) > 0)
    training = [
        over_entity(same_word),
        over_entity(as_word[:, :-1].sum(axis=1) > same_word),
        over_entity(as_word[:, -1]),
        in_a_name,
        in_a_name == 1,
        same_name,
        *is_label * same_name,
        same_name * log_odds / 5,
        as_name[:, :-1].sum(axis=1) > same_name,
    ]

    # Whether its neighbours and its words' other mentions agree.
    ends_clean = np.ones(len(lengths))
    left, right = mean.beside[spans.start, 0], mean.beside[spans.end - 1, 1]
    for side, clash in ((left, is_open), (right, continues)):
        ends_clean *= 1 - (side >= 0) * (probabilities[side] * clash(every)).sum(axis=1)
    of_type = probabilities[:, 1:].reshape(-1, labels, 4).sum(axis=2)
    group = batch.mention[tokens]
    agreement = [
        np.log(ends_clean + 0.01),
        logit(over_entity(group_means(of_type, batch.mention)[group, token_label])) / 5,
        np.log(over_entity(np.bincount(batch.mention)[group])),
    ]

    # How hard its sentence and passage are. Where names are scarce, more of those found are false.
    passage = batch.passage[spans.start]
    size = np.bincount(batch.passage)[passage] + 5

    def over_passage(values: np.ndarray, usual: float) -> np.ndarray:
        return (np.bincount(batch.passage, values)[passage] + 5 * usual) / size

    scarcity = np.minimum(np.log(over_passage(1 - probabilities[:, 0], 0.15) / 0.1), 0)
    doubt = np.log(over_passage(1 - probabilities.max(axis=1), 0.01) + 0.001)
    is_new = (in_training.sum(axis=1) == 0) & np.array([word.isalpha() for word in batch.words])
    sentence = batch.sentence[spans.start]
    capitals = np.array([*map(in_capitals, shapes)], np.float32)
    setting = [
        np.log(np.bincount(batch.sentence)[sentence]) - 3,
        group_means(capitals[batch.word, None], batch.sentence)[sentence, 0],
        10 * over_passage(is_new[batch.word], 0.05),
        scarcity,
        scarcity * same_name,
        scarcity * log_odds / 5,
        doubt + 4,
        np.log(size) - 5,
    ]
    return [np.ones(len(lengths)), *looks, *training, *agreement, *setting]
