import numpy as np
import pytest
import tensorflow as tf
from scipy import stats

from tfp_symbnn._backend.random import compiled_normal, many_normal, normal

SEED = tf.constant([1, 2])


def compiled_arrays():
    """Two of a seed's numbered arrays, and two of the next seed's. Their size is odd."""
    numbers = map(tf.constant, (0, 1))
    return np.stack([compiled_normal([251, 99], SEED + i, n) for n in numbers for i in (0, 1)])


@pytest.mark.parametrize(
    "sample", [lambda: many_normal([4, 250, 100], SEED, tf.float32).numpy(), compiled_arrays]
)
def test_the_array_samplers_give_independent_standard_normals(sample):
    noise = sample().reshape(4, -1)
    assert stats.kstest(noise.ravel(), "norm").pvalue > 0.01
    assert stats.normaltest(noise.ravel()).pvalue > 0.01
    for values in (noise, noise**2):
        np.testing.assert_allclose(np.corrcoef(values), np.eye(4), atol=0.025)


@pytest.mark.parametrize("jit_compile", [False, True])
def test_noise_is_philox_with_and_without_xla(jit_compile):
    def both(seed):
        return normal([6], seed, tf.float32), tf.random.stateless_normal([6], seed, alg="philox")

    np.testing.assert_array_equal(*tf.function(both, jit_compile=jit_compile)(SEED))


def test_the_compiled_sampler_is_box_muller_to_rounding():
    def uniform():
        seed = tf.random.fold_in(SEED, tf.constant(0), alg="philox")
        return tf.random.stateless_uniform([2, 5000], seed, alg="threefry")

    u, v = tf.function(uniform, jit_compile=True, autograph=False)().numpy().astype(float)
    points = np.sqrt(-2 * np.log(1 - u)) * np.exp(2j * np.pi * (v - 0.5))
    noise = compiled_normal([2, 5000], SEED, tf.constant(0))
    np.testing.assert_allclose(noise, [points.real, points.imag], atol=5e-6)
