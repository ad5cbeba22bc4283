import keras
import pytest

from tfp_symbnn import BayesianDense, MonteCarlo, report
from tfp_symbnn._backend import keras_internals


def test_a_renamed_attachment_is_an_error_and_not_a_lost_mask(monkeypatch, normal):
    monkeypatch.setattr(keras_internals, "_MASK", "_renamed")
    keras_internals._check_attachments.cache_clear()
    with pytest.raises(RuntimeError, match=r"`_renamed`, which Keras .* no longer has"):
        MonteCarlo(BayesianDense(1, num_data=1), 2)(normal(2, 3))


def test_a_graph_that_cannot_be_read_is_an_error():
    inputs = keras.Input([2])
    model = keras.Model(inputs, BayesianDense(1, num_data=1)(inputs))
    del model._nodes_by_depth
    with pytest.raises(RuntimeError, match="Upgrade tfp-symbnn"):
        report(model)
