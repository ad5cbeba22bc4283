import warnings

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers
from sklearn.datasets import load_digits

from tfp_symbnn import BayesianDense, GaussianNLL, MonteCarlo, make_bayesian, predict


@pytest.mark.filterwarnings("ignore::tfp_symbnn.SymmetryWarning")
def test_a_converted_digits_classifier_stays_accurate_when_tuned():
    x, y = load_digits(return_X_y=True)
    x = np.float32(x / 16).reshape(-1, 8, 8, 1)
    batches = tf.data.Dataset.from_tensor_slices((x[::2], y[::2])).repeat().batch(32)

    def fitted(model, rate, steps):
        loss = "sparse_categorical_crossentropy"
        model.compile(keras.optimizers.Adam(rate), loss, steps_per_execution=10)
        model.fit(batches, steps_per_epoch=steps, shuffle=False, verbose=0)
        return model

    block = [layers.Conv2D(8, 3), layers.BatchNormalization(momentum=0.9), layers.ReLU()]
    head = [layers.Flatten(), layers.Dense(10, "softmax")]
    point = fitted(keras.Sequential([keras.Input([8, 8, 1]), *block, *head]), 0.01, 150)
    tuned = fitted(make_bayesian(point, num_data=len(x[::2]), scheme="heavy", seed=0), 0.02, 400)
    result = predict(tuned, x[1::2], y[1::2], num_samples=8)
    # With batch statistics these are 0.83, −0.73 and 1, the prior's own value.
    assert np.mean(result.mean.argmax(axis=1) == y[1::2]) > 0.92
    assert result.log_likelihood.mean() > -0.3
    assert np.mean(tuned.layers[0].posterior().bias_stddev) < 0.2


def test_only_what_follows_a_converted_layer_is_frozen_and_stays_so(tmp_path):
    norms = [layers.BatchNormalization(name=name) for name in ("before", "beside", "after")]
    inputs = keras.Input([3])
    trunk = norms[0](inputs)
    branch = keras.Sequential([layers.Dense(3), layers.ReLU()])(trunk)
    point = keras.Model(inputs, norms[2](branch + norms[1](trunk)))
    MonteCarlo(make_bayesian(point, num_data=1), 2).save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras").model
    assert [loaded.get_layer(norm.name).trainable for norm in norms] == [True, True, False]
    assert all(norm.trainable for norm in norms)


@pytest.mark.parametrize(("estimator", "count"), [("weights", 1), ("local", 0)])
def test_a_model_built_by_hand_gets_a_warning_with_the_remedy(estimator, count, normal):
    dense = BayesianDense(2, num_data=1, estimator=estimator)
    model = keras.Sequential([keras.Input([3]), dense, layers.BatchNormalization()])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        predict(model, normal(2, 3), likelihood=GaussianNLL(1.0), num_samples=2)
    assert sum("LayerNormalization" in str(warning.message) for warning in caught) == count
