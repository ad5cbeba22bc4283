"""The comparison of "Empirical Bayesian Neural Network": seven networks, and CRFsuite.

Every network has the tagger's word features, batches, optimiser and Viterbi decoder. Confidence
is the uncalibrated product of an entity's tag probabilities, averaged over real weight draws, so
that the figures show the networks and not the calibrator. A recipe's runs are not repeated.
"""

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from _shared import DEV, TEST, TRAIN, corpus, parser_for, recipe_folder, save
from crfsuite_peer import run_crfsuite
from matplotlib.figure import Figure

from symbnn_apps.ner._corpora.corpus import Columns
from symbnn_apps.ner._corpora.schemes import Span
from symbnn_apps.ner._corpora.scoring import are_right, calibration_scores, match_scores
from symbnn_apps.ner._corpora.training_set import Corpora
from symbnn_apps.ner._model.network.decoding import Spans, softmax, spans_of, viterbi
from symbnn_apps.ner._model.saving import load_model
from symbnn_apps.ner._settings import TrainSettings
from symbnn_apps.ner._training.batches import training_data
from symbnn_apps.ner._training.examples import Examples, TokenRows
from symbnn_apps.ner._training.network.design import WORD_BY_WORD
from symbnn_apps.ner._training.network.keras_heads import compile_model
from symbnn_apps.ner._training.network.keras_network import (
    SENTENCE,
    Embedder,
    Tables,
    bayesian_dense,
    build_network,
)
from tfp_symbnn import EmpiricalBayes, PosteriorMean

DRAWS = 16
RECURRENT_UNITS = 128


class EachSentence(keras.Layer):
    """Runs a recurrent layer both ways over each sentence of a row on its own."""

    def __init__(self, recurrent: keras.Layer) -> None:
        super().__init__()
        self.both_ways = keras.layers.Bidirectional(recurrent)

    def build(self, values_shape: tuple[Any, ...]) -> None:
        self.both_ways.build(values_shape)

    def call(self, values: tf.Tensor, indices: tf.Tensor) -> tf.Tensor:
        rows, length = tf.unstack(tf.shape(indices)[:2])
        is_token = indices[..., SENTENCE] < length - 1
        numbers = indices[..., SENTENCE] + length * tf.range(rows)[:, None]
        places = tf.where(is_token)
        sentence = tf.unique(tf.gather_nd(numbers, places), tf.int64).idx
        ragged = tf.RaggedTensor.from_value_rowids(tf.gather_nd(values, places), sentence)
        mask = tf.sequence_mask(ragged.row_lengths())
        states = tf.boolean_mask(self.both_ways(ragged.to_tensor(), mask=mask), mask)
        shape = tf.cast([rows, length, 2 * RECURRENT_UNITS], tf.int64)
        return tf.ensure_shape(tf.scatter_nd(places, states, shape), (None, None, states.shape[-1]))


def networks(
    tables: Tables, classes: int, tokens: int, seed: int
) -> dict[str, Callable[[], keras.Model]]:
    """Returns a maker for each contender."""

    def point(name: str, inputs: int, units: int, activation: str | None) -> keras.Layer:
        return keras.layers.Dense(units, activation, name=name)

    def bayesian(prior: Any, kl_weight: float, scheme: str = "none") -> keras.Model:
        options = {"kl_weight": kl_weight, "initial_stddev": WORD_BY_WORD.initial_stddev}
        dense = bayesian_dense(scheme, seed, lambda _: prior, num_data=tokens, **options)
        return build_network(tables, classes, WORD_BY_WORD, dense, seed)

    def recurrent(kind: type[keras.Layer]) -> keras.Model:
        indices = keras.Input((None, 4), dtype="int32")
        embedded = keras.layers.Dropout(0.15)(Embedder(tables, WORD_BY_WORD, seed)(indices))
        states = EachSentence(kind(RECURRENT_UNITS, return_sequences=True))(embedded, indices)
        return keras.Model(indices, keras.layers.Dense(classes)(keras.layers.Dropout(0.3)(states)))

    tempered = TrainSettings.kl_weight
    return {
        "Point weights": lambda: build_network(tables, classes, WORD_BY_WORD, point, seed),
        "Fixed prior": lambda: bayesian(1.0, 1.0),
        "Empirical Bayes": lambda: bayesian(EmpiricalBayes(), 1.0),
        "Empirical Bayes, tempered": lambda: bayesian(EmpiricalBayes(), tempered),
        "Tempered, heavy masks": lambda: bayesian(EmpiricalBayes(), tempered, "heavy"),
        "Simple RNN": lambda: recurrent(keras.layers.SimpleRNN),
        "GRU": lambda: recurrent(keras.layers.GRU),
    }


def logits_of(forward: Callable[[np.ndarray], tf.Tensor], rows: TokenRows) -> np.ndarray:
    """Returns (tokens, classes) logits."""
    batches = np.array_split(rows.indices, len(rows.indices) // 8)
    return np.concatenate([forward(batch) for batch in batches])[rows.weights > 0]


def decode(logits: np.ndarray, rows: TokenRows) -> tuple[Spans, list[Span], list[Span]]:
    """Returns the predicted entities in both forms, and the gold ones."""
    real = rows.weights > 0
    sentence = (rows.indices[..., SENTENCE] + real.shape[1] * np.arange(len(real))[:, None])[real]
    spans = spans_of(viterbi(logits, sentence), sentence)
    classes = np.where(rows.targets[real] < logits.shape[1], rows.targets[real], 0)
    found, gold = (list(map(Span, *s)) for s in (spans, spans_of(classes, sentence)))
    return spans, found, gold


def run(network: keras.Model, examples: Examples, epochs: int, seed: int) -> dict[str, Any]:
    """Trains one network, and scores its best epoch on the test set."""
    dev, test = examples.dev(0), examples.dev(1)
    signature = [tf.TensorSpec((None, None, 4), tf.int32)]
    mean, draw = (tf.function(m.__call__, signature) for m in (PosteriorMean(network), network))
    curve, best = [], []

    def score_epoch(epoch: int, logs: dict[str, float]) -> None:
        curve.append(match_scores(*decode(logits_of(mean, dev), dev)[1:])["f1"])
        if curve[-1] == max(curve):
            best[:] = network.get_weights()

    compile_model(network, examples, WORD_BY_WORD, epochs)
    start = time.process_time()
    network.fit(
        training_data(examples, range(epochs), seed),
        epochs=epochs,
        steps_per_epoch=examples.steps,
        callbacks=[keras.callbacks.LambdaCallback(on_epoch_end=score_epoch)],
        shuffle=False,
        verbose=0,
    )
    result = {"cpu_seconds": round(time.process_time() - start), "dev_f1": curve}
    network.set_weights(best)

    spans, found, gold = decode(logits_of(mean, test), test)
    tokens, classes = spans.tokens_and_classes()
    firsts = np.searchsorted(tokens, spans.start)
    count = DRAWS if network.losses else 1
    tags = np.array([softmax(logits_of(draw, test))[tokens, classes] for _ in range(count)])
    draws = np.multiply.reduceat(tags.astype(float), firsts, axis=1)
    right = are_right(found, gold)
    result |= {"f1": match_scores(found, gold)["f1"], **calibration_scores(draws.mean(0), right)}
    for name, values in (("aleatoric", (draws * (1 - draws)).mean(0)), ("epistemic", draws.var(0))):
        result |= {f"{name}_right": values[right].mean(), f"{name}_wrong": values[~right].mean()}
    return result


def plot(results: dict[str, list[dict[str, Any]]], path: Path) -> None:
    """Draws dev F1 by epoch, averaged over seeds."""
    figure = Figure(figsize=(7.5, 4.4), layout="constrained")
    axes = figure.subplots()
    for (name, runs), marker in zip(results.items(), "os^vDx+", strict=False):
        curve = 100 * np.mean([one["dev_f1"] for one in runs], axis=0)
        axes.plot(np.arange(1, len(curve) + 1), curve, marker=marker, markersize=4, label=name)
    axes.set(xlabel="Epoch", ylabel="Dev F1", title="CoNLL-2003 dev F1 by epoch")
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center", ncols=4, fontsize="small")
    figure.savefig(path, dpi=110)


def main() -> None:
    """Runs whatever the work folder lacks, then writes the results and the plot."""
    parser = parser_for(__doc__)
    parser.add_argument("--work", type=Path, default=Path("runs/ner"), help="folder for each run")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--plot", type=Path, default=Path("docs/images/ner-convergence.png"))
    args = parser.parse_args()
    work = recipe_folder(args.work, Path(__file__), *(args.data / n for n in (TRAIN, DEV, TEST)))
    train, dev, test = (args.data / name for name in (TRAIN, DEV, TEST))
    corpora = Corpora.read([train], [dev, test], Columns(), "utf-8")
    examples = Examples(corpora, load_model(None).encoder)
    tables = Tables(examples.encoding)

    results: dict[str, list[dict[str, Any]]] = {}
    for seed in range(args.seeds):
        makers = networks(tables, 1 + 4 * len(corpora.labels), examples.tokens, seed)
        for name, make in makers.items():
            path = work / f"{name}, {args.epochs} epochs, seed {seed}.json"
            if not path.exists():
                keras.utils.set_random_seed(seed)
                path.write_text(json.dumps(run(make(), examples, args.epochs, seed)), "utf-8")
            results.setdefault(name, []).append(json.loads(path.read_text("utf-8")))
    plot(results, args.plot)
    save("compare", results | {"CRFsuite": [run_crfsuite(corpus(train), corpus(test), work)]})


if __name__ == "__main__":
    main()
