import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy import special, stats

import tfp_symbnn as sb
from tfp_symbnn._posteriors.mcmc.density import LogPosterior, summed_loss
from tfp_symbnn._posteriors.mcmc.weights import FreeWeights


@pytest.mark.parametrize("width", [1, 3])
def test_binary_and_poisson_losses_are_summed_over_labels(rng, width):
    p, y = rng.uniform(0.1, 0.9, (5, width)), rng.integers(2, size=(5, width))
    from_logits = keras.losses.BinaryCrossentropy(from_logits=True)
    for loss, outputs, distribution in [
        ("binary_crossentropy", p, stats.bernoulli),
        (from_logits, special.logit(p), stats.bernoulli),
        ("poisson", p, stats.poisson),
        (sb.PoissonNLL(), np.log(p), stats.poisson),
    ]:
        found = summed_loss(loss)(tf.constant(y.squeeze()), tf.constant(outputs, "float32"))
        assert float(found) == pytest.approx(-distribution.logpmf(y, p).sum(), rel=1e-4)
    assert from_logits.reduction == "sum_over_batch_size"


def test_padding_is_left_out_and_a_minibatch_stands_for_all_rows(rng, normal):
    layer = sb.BayesianDense(3, "softmax", num_data=1, prior=2.0)
    model = keras.Sequential([keras.Input([4, 2]), keras.layers.Masking(), layer])
    x, y, position = normal(5, 4, 2), rng.integers(3, size=(5, 4)), normal(9)
    x[:2, 3] = 0
    losses = [summed_loss("sparse_categorical_crossentropy")]
    density = LogPosterior(model, FreeWeights([layer]), losses, rows=20, power=2.0)

    log_p = special.log_softmax(x @ position[:6].reshape(2, 3) + position[6:], axis=-1)
    tokens = np.take_along_axis(log_p, y[..., None], -1)[x.any(-1)]
    expected = (stats.norm.logpdf(position, 0, 2).sum() + 4 * tokens.sum()) / 0.5
    found = density(tf.constant(position), (tf.constant(x), [tf.constant(y)]))
    assert float(found) == pytest.approx(expected, rel=1e-4)
