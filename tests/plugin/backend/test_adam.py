import keras
import numpy as np
import pytest
import tensorflow as tf

from tfp_symbnn._backend import adam

FALLING = keras.optimizers.schedules.CosineDecay(0.1, 9)


@pytest.mark.parametrize(
    ("name", "options", "is_fused"),
    [
        ("Adam", {"learning_rate": FALLING, "beta_2": 0.9, "clipnorm": 1.0}, True),
        ("AdamW", {"learning_rate": 0.1, "gradient_accumulation_steps": 2, "epsilon": 0.1}, True),
        ("Adam", {"learning_rate": 0.1, "amsgrad": True}, False),
        ("Nadam", {"learning_rate": 0.1}, False),
    ],
)
def test_updates_equal_those_of_the_stock_optimiser(name, options, is_fused, normal):
    starts = [normal(3, 2), normal(4).astype("float64"), normal(5, 2)]
    ours, theirs = ([keras.Variable(s, dtype=s.dtype.name) for s in starts] for _ in range(2))
    fused, stock = (getattr(keras.optimizers, name)(**options) for _ in range(2))

    def step(optimizer, variables):
        sparse = tf.IndexedSlices(tf.cos(variables[2][:2]), tf.constant([0, 3]), [5, 2])
        sparse = tf.convert_to_tensor(sparse) if name == "AdamW" else sparse
        optimizer.apply([tf.sin(variables[0]), tf.square(variables[1]), sparse], variables)

    @tf.function(autograph=False)
    def fused_step():
        with adam.fused_updates(fused):
            step(fused, ours)

    for _ in range(6):
        fused_step()
        step(stock, theirs)
    for one, other in zip(ours + fused.variables, theirs + stock.variables, strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-4, atol=1e-6)
    graph = str(fused_step.get_concrete_function().graph.as_graph_def())
    assert ("ResourceApplyAdam" in graph) == is_fused
    assert "update_step" not in vars(fused)
