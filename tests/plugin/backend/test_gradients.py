import keras
import numpy as np

from tfp_symbnn._backend import gradients


def test_the_products_are_those_of_the_closed_form_jacobian(normal):
    x, v, change = normal(5, 3), normal(5), normal(3)
    weights, unused = keras.Variable(normal(3)), keras.ops.ones(2)
    jacobian = (1 - np.tanh(x @ weights.numpy()) ** 2)[:, None] * x

    def function():
        return [keras.ops.tanh(keras.ops.sum(weights * x, 1))]

    pulled = gradients.vjp(function, [weights, unused])[1]([keras.ops.array(v)])
    np.testing.assert_allclose(pulled[0], v @ jacobian, atol=1e-5)
    np.testing.assert_array_equal(pulled[1], [0, 0])
    (pushed,) = gradients.jvp(function, [weights])[1]([keras.ops.array(change)])
    np.testing.assert_allclose(pushed, jacobian @ change, atol=1e-5)
