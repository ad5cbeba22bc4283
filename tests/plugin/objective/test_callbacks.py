import keras
import numpy as np
import pytest
import tensorflow as tf
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tfp_symbnn import (
    BayesianDense,
    EmpiricalBayes,
    GaussianNLL,
    KLWarmup,
    MonteCarlo,
    PosteriorLogger,
    mlp,
    report,
)


def read_events(folder, tag):
    events = EventAccumulator(str(folder), size_guidance={"tensors": 0}).Reload()
    return np.array([tf.make_ndarray(event.tensor_proto) for event in events.Tensors(tag)])


def test_tensorboard_event_files_hold_the_elbo_and_the_posterior(normal, tmp_path):
    network = mlp([3, 4, 2], num_data=32, activation="tanh", scheme="heavy", prior=EmpiricalBayes())
    model = MonteCarlo(network, 2)
    model.compile(keras.optimizers.Adam(0.01), GaussianNLL(0.5))
    callbacks = [keras.callbacks.TensorBoard(tmp_path), PosteriorLogger(tmp_path)]
    history = model.fit(
        normal(40, 3), normal(40, 2), 8, 3, 0, callbacks, validation_split=0.2
    ).history

    for run, prefix in [("train", ""), ("validation", "val_")]:
        elbo, nll, kl = (read_events(tmp_path / run, f"epoch_{n}") for n in ("elbo", "nll", "kl"))
        np.testing.assert_allclose(elbo, history[f"{prefix}elbo"], rtol=1e-6)
        np.testing.assert_allclose(elbo, -nll - kl, rtol=1e-5)
        np.testing.assert_allclose(-elbo, history[f"{prefix}loss"], rtol=1e-5)

    layer, row, folder = network.layers[0], report(network)[0], tmp_path / "posterior"
    variances = read_events(folder, f"prior_variance/{layer.name}")
    assert len(set(variances)) == 3
    assert variances[-1] == pytest.approx(row.prior_variance)
    assert read_events(folder, f"c/{layer.name}")[-1] == abs(layer.posterior().kernel_mean[0, 0])
    histogram = read_events(folder, f"kernel_stddev/{layer.name}")[-1]
    assert histogram[:, 2].sum() == 3 * 4 - row.fixed
    assert histogram[0, 0] > 0


@pytest.mark.parametrize("steps_per_execution", [1, 2])
def test_warmup_weights_the_training_loss_alone(steps_per_execution, normal):
    model = MonteCarlo(BayesianDense(1, num_data=8, kl_weight=0.5), 1)
    model.compile(
        keras.optimizers.SGD(0.0), GaussianNLL(1), steps_per_execution=steps_per_execution
    )
    data = normal(8, 3), normal(8)
    model(data[0])

    def weights(logs, prefix=""):
        return np.subtract(logs[f"{prefix}loss"], logs[f"{prefix}nll"]) / logs[f"{prefix}kl"]

    def fit():
        return model.fit(*data, 4, 2, 0, [KLWarmup(6)], validation_data=data).history

    first, resumed = fit(), fit()
    np.testing.assert_allclose(weights(first), [0.5 / 6, 0.5 * 3 / 6], rtol=1e-4)
    np.testing.assert_allclose(weights(resumed), [0.5 * 5 / 6, 0.5], rtol=1e-4)
    np.testing.assert_allclose(weights(first, "val_"), 0.5, rtol=1e-4)


def test_warmup_works_on_a_plain_model_once_it_is_built(normal):
    model = keras.Sequential([BayesianDense(1, num_data=1)])
    model.compile(keras.optimizers.SGD(0.0), GaussianNLL(1.0))
    x, y = normal(8, 3), normal(8)
    with pytest.raises(ValueError, match=r"keras\.Input"):
        model.fit(x, y, verbose=0, callbacks=[KLWarmup(10)])
    model(x)
    warm = model.fit(x, y, verbose=0, callbacks=[KLWarmup(10**6)]).history["loss"][0]
    kl = float(sum(model.losses))
    assert model.evaluate(x, y, verbose=0) - warm == pytest.approx(kl, rel=0.02)


def test_an_interrupted_warmup_does_not_temper_the_next_run(normal):
    def interrupt(*_):
        raise KeyboardInterrupt

    model, data = MonteCarlo(mlp([3, 1], num_data=8, activation=None), 1), (normal(8, 3), normal(8))
    model.compile("sgd", GaussianNLL(1.0))
    callbacks = [KLWarmup(1000), keras.callbacks.LambdaCallback(on_epoch_end=interrupt)]
    with pytest.raises(KeyboardInterrupt):
        model.fit(*data, verbose=0, callbacks=callbacks)
    history = model.fit(*data, verbose=0).history
    assert history["loss"][0] == pytest.approx(-history["elbo"][0])
