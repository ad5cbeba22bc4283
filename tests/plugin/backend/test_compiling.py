import logging

import tensorflow as tf

from tfp_symbnn._backend.compiling import own_graph


def test_a_graph_for_each_of_many_models_is_not_called_retracing(caplog, monkeypatch):
    monkeypatch.setattr(tf.get_logger(), "propagate", True)
    caplog.set_level(logging.WARNING, tf.get_logger().name)  # A command may have silenced it.

    def warns(compile, make):
        caplog.clear()
        assert [compile(make(n))(tf.constant(1)) for n in range(6)] == [1, 2, 3, 4, 5, 6]
        return "retracing" in caplog.text

    # Traces are counted, and warnings capped, for each code object: keep these two unshared.
    assert warns(tf.function, lambda n: lambda x: x + n)
    assert not warns(own_graph, lambda n: lambda x: n + x)
