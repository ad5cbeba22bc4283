import keras
import numpy as np
import pytest
import tensorflow as tf

from tfp_symbnn import BayesianDense, Ensemble, draw, mlp


def test_a_draw_is_one_differentiable_function(scramble, normal, tmp_path):
    network, x = (
        scramble(mlp([3, 3, 1], num_data=1, activation="tanh", scheme="heavy")),
        normal(5, 3),
    )
    function = draw(network, 7)
    whole = function(x).numpy()
    np.testing.assert_allclose(function.predict(x, batch_size=2, verbose=0), whole, atol=1e-6)
    assert (draw(network, 8)(x).numpy() != whole).all()

    point, step = tf.constant(x), 1e-2 * normal(5, 3)
    with tf.GradientTape() as tape:
        tape.watch(point)
        value = function(point)
    change = (function(x + step) - function(x - step))[:, 0] / 2
    np.testing.assert_allclose(np.sum(tape.gradient(value, point) * step, 1), change, atol=1e-5)

    function.save(tmp_path / "draw.keras")
    np.testing.assert_array_equal(keras.saving.load_model(tmp_path / "draw.keras")(x), whole)


def test_draws_follow_the_posterior_and_its_members():
    starts = [keras.initializers.Constant(value) for value in (-5, 5)]
    options = {"num_data": 1, "initial_stddev": 0.5, "use_bias": False}
    ensemble = Ensemble([BayesianDense(1, kernel_initializer=s, **options) for s in starts])
    ensemble(x := np.ones((1, 1), "float32"))
    values = np.array([draw(ensemble, seed)(x)[0, 0] for seed in range(120)])
    assert np.mean(values > 0) == pytest.approx(0.5, abs=0.12)
    assert np.std(np.abs(values)) == pytest.approx(0.5, rel=0.2)


def test_a_draw_needs_a_seed():
    with pytest.raises(ValueError, match="`seed` must be"):
        draw(BayesianDense(1, num_data=1), None)


def test_a_draw_from_point_weights_warns():
    with pytest.warns(UserWarning, match="no Bayesian layer.*`laplace`"):
        draw(keras.Sequential([keras.Input([1]), keras.layers.Dense(1)]), 0)
