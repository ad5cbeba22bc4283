"""The network in ONNX Runtime against the Keras network, with the bundled model's weights."""

from types import SimpleNamespace

import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy.special import expit, softmax

from symbnn_apps.ner._corpora.corpus import Columns
from symbnn_apps.ner._corpora.sentences import passages_from_sentences
from symbnn_apps.ner._corpora.training_set import Corpora
from symbnn_apps.ner._model.network.decoding import logit
from symbnn_apps.ner._model.runner import Runner
from symbnn_apps.ner._model.saving import load_model
from symbnn_apps.ner._settings import TagSettings
from symbnn_apps.ner._text.batch import Batch
from symbnn_apps.ner._text.tokenizer import passages_from_text
from symbnn_apps.ner._training.examples import Examples
from symbnn_apps.ner._training.network.design import WORD_BY_WORD
from symbnn_apps.ner._training.network.keras_network import Tables, bayesian_dense, build_network
from tfp_symbnn import PosteriorMean

DRAWS = 500

pytestmark = pytest.mark.xdist_group("tagger network")


@pytest.fixture(scope="module")
def both(news):
    runner = Runner.load(None, TagSettings(samples=DRAWS))
    model = runner.model
    text = news.read_text(encoding="utf-8")
    mean, spans = runner.find_spans(
        [*passages_from_text([text]), *passages_from_text([text.lower()])]
    )
    dense = bayesian_dense("none", 0, lambda _: 1.0, num_data=1)
    encoding = model.encoder.encode(mean.batch)
    network = build_network(Tables(encoding), mean.logits.shape[1], WORD_BY_WORD, dense, 0)
    (head,) = model.heads
    values = [head[name] for name in ("hashed", "embedding_kernel", "embedding_bias")]
    for part in ("hidden_kernel", "hidden_bias", "output_kernel", "output_bias"):
        values += [head[f"{part}_mean"], np.log(np.maximum(head[f"{part}_stddev"], 1e-9))]
    network.set_weights(values)
    indices = np.stack([encoding.row, *mean.batch[2:]], axis=1)[None].astype(np.int32)
    draw = tf.function(network)
    real = np.stack([draw(indices)[0] for _ in range(DRAWS)], axis=1)
    centre = PosteriorMean(network)(indices)[0].numpy()
    return SimpleNamespace(runner=runner, mean=mean, spans=spans, real=real, centre=centre)


def test_the_mean_pass_is_the_posterior_mean_network(both):
    assert np.abs(both.mean.logits - both.centre).max() < 0.01 * np.abs(both.centre).max()
    np.testing.assert_allclose(softmax(both.mean.logits, 1), softmax(both.centre, 1), atol=0.03)


def test_token_probabilities_follow_real_draws(both):
    fast = softmax(np.concatenate([*both.runner.network.draw_all(both.mean)]), axis=2)
    real = softmax(both.real, axis=2)
    np.testing.assert_allclose(fast.mean(axis=1), real.mean(axis=1), atol=0.06)
    # The fast path takes a word's mentions to move together, which overstates their variance.
    assert 0.75 < fast.var(axis=1).sum() / real.var(axis=1).sum() < 1.6


def test_each_entitys_confidence_and_epistemic_part_follow_real_draws(both):
    runner = Runner.load(None, TagSettings())
    confidence, _, epistemic = runner.scores(both.mean, both.spans).T

    tokens, classes = both.spans.tokens_and_classes()
    tags = softmax(both.real.astype(float), axis=2)[tokens, :, classes]
    log_odds = logit(np.multiply.reduceat(tags, np.searchsorted(tokens, both.spans.start)))
    calibration = runner.model.calibration
    real = expit(calibration.slope * log_odds + calibration.intercepts[both.spans.label, None])
    np.testing.assert_allclose(confidence, real.mean(axis=1), atol=0.03)
    assert np.isclose(epistemic, real.var(axis=1), rtol=0.25, atol=1e-6).mean() >= 0.85


def test_training_rows_group_tokens_as_tagging_does(kitchen):
    corpora = Corpora.read([kitchen / "train"], [kitchen / "dev"], Columns(), "utf-8")
    sentences = corpora.dev[0].sentences
    encoder = load_model(None).encoder
    examples = Examples(corpora, encoder)
    (row,) = examples.dev().indices
    batch = Batch.of(list(passages_from_sentences(sentences)))
    encoding = encoder.encode(batch)
    assert (examples.encoding.vectors[row[:, 0]] == encoding.vectors[encoding.row]).all()
    for ours, theirs in zip(row.T[1:], batch[2:], strict=True):
        np.testing.assert_array_equal(ours[:, None] == ours, theirs[:, None] == theirs)
    assert examples.epoch(0, 0).weights.mean() == pytest.approx(1, abs=0.05)


def test_heavy_masks_fix_a_triangle_of_each_layer():
    make = bayesian_dense("heavy", 0, lambda _: 1.0, num_data=1)
    for name, inputs, units, fixed in (("hidden", 30, 8, 28), ("output", 20, 5, 10)):
        layer = make(name, inputs, units, None)
        layer(keras.ops.zeros((1, inputs)))
        assert np.count_nonzero(layer.posterior().kernel_stddev == 0) == fixed
