"""What Keras users already rely on keeps working."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from tfp_symbnn import BayesianDense, GaussianNLL, MonteCarlo, PosteriorMean, mlp, predict


def regressor(rate=0.01):
    model = MonteCarlo(mlp([3, 4, 2], num_data=16, activation="tanh", scheme="heavy"), 2)
    model.compile(keras.optimizers.Adam(rate), GaussianNLL(0.5))
    return model


@pytest.fixture
def data(normal):
    return normal(16, 3), normal(16, 2)


def test_early_stopping_and_checkpoints_follow_the_elbo(data, tmp_path):
    model, path = regressor(rate=1.5), tmp_path / "best.keras"
    callbacks = [
        keras.callbacks.EarlyStopping(
            "val_elbo", mode="max", patience=1, restore_best_weights=True
        ),
        keras.callbacks.ModelCheckpoint(path, "val_elbo", mode="max", save_best_only=True),
    ]
    elbo = model.fit(*data, 16, 50, 0, callbacks, validation_data=data).history["val_elbo"]
    assert len(elbo) < 50
    assert callbacks[0].best_epoch == np.argmax(elbo)
    best = keras.saving.load_model(path)
    assert all(map(np.array_equal, best.get_weights(), model.get_weights()))


def test_backup_and_restore_brings_back_the_random_signs_too(data, tmp_path):
    def interrupt(epoch, logs):
        if epoch == 2:
            raise KeyboardInterrupt

    first, second, restored = regressor(), regressor(), []
    callbacks = [
        keras.callbacks.BackupAndRestore(tmp_path),
        keras.callbacks.LambdaCallback(on_epoch_begin=interrupt),
    ]
    with pytest.raises(KeyboardInterrupt):
        first.fit(*data, epochs=3, verbose=0, callbacks=callbacks)
    callbacks[1] = keras.callbacks.LambdaCallback(
        on_epoch_begin=lambda *_: restored.append(PosteriorMean(second)(data[0]))
    )
    assert second.fit(*data, epochs=3, verbose=0, callbacks=callbacks).epoch == [2]
    np.testing.assert_array_equal(restored[0], PosteriorMean(first)(data[0]))


def test_class_weights_on_tf_data_shift_the_probabilities():
    x, y = np.zeros((400, 1), "float32"), np.arange(400) % 2
    model = MonteCarlo(BayesianDense(2, "softmax", num_data=400), 3)
    model.compile(keras.optimizers.Adam(0.05), "sparse_categorical_crossentropy")
    batches = tf.data.Dataset.from_tensor_slices((x, y)).batch(30)
    model.fit(batches, epochs=5, class_weight={0: 0.5, 1: 1.5}, shuffle=False, verbose=0)
    assert predict(model, x[:1]).mean[0, 1] == pytest.approx(0.75, abs=0.03)


@pytest.mark.parametrize("structure", [list, dict])
def test_several_inputs_and_outputs(structure, normal):
    inputs = [keras.Input([2], name="a"), keras.Input([1], name="b")]
    hidden = BayesianDense(4, num_data=64)(layers.Concatenate()(inputs))
    outputs = {
        "size": BayesianDense(1, num_data=64, name="size")(hidden),
        "kind": BayesianDense(2, "softmax", num_data=64, name="kind")(hidden),
    }
    model = MonteCarlo(
        keras.Model(inputs, outputs if structure is dict else [*outputs.values()]), 2
    )
    losses = {"kind": "sparse_categorical_crossentropy", "size": GaussianNLL(0.5)}
    model.compile(keras.optimizers.Adam(0.05), losses, metrics={"kind": ["accuracy"]})
    x = [normal(64, 2), normal(64, 1)]
    y = {"size": x[0][:, :1], "kind": (x[1][:, 0] > 0).astype(int)}
    logs = {k: v[-1] for k, v in model.fit(x, y, 8, 6, 0).history.items()}
    assert logs["nll"] == pytest.approx(logs["size_loss"] + logs["kind_loss"], rel=1e-4)
    assert logs["kind_accuracy"] > 0.85

    result = predict(model, x, y, num_samples=4)
    size, kind = (result["size"], result["kind"]) if structure is dict else result
    assert np.abs(size.mean - y["size"]).mean() < 0.2
    assert np.exp(kind.log_likelihood).mean() > 0.75


def test_frozen_layers_dropout_and_batch_normalization(data):
    frozen = BayesianDense(4, num_data=16, trainable=False)
    norm, head = layers.BatchNormalization(), BayesianDense(2, num_data=16, initial_stddev=1e-6)
    network = keras.Sequential([keras.Input([3]), frozen, norm, layers.Dropout(0.5), head])
    model = MonteCarlo(network, 2)
    model.compile("adam", GaussianNLL(1.0))
    before = [layer.get_weights() for layer in (frozen, norm, head)]
    history = model.fit(*data, verbose=0).history
    after = [layer.get_weights() for layer in (frozen, norm, head)]

    assert not frozen.trainable
    assert all(map(np.array_equal, before[0], after[0]))
    assert not np.array_equal(before[1][2], after[1][2])  # The moving mean.
    assert not np.array_equal(before[2][0], after[2][0])
    assert history["loss"][0] == pytest.approx(-history["elbo"][0])
    spread = [np.std(model(data[0], training=flag), axis=1).mean() for flag in (False, True)]
    assert spread[0] < 0.1 < spread[1]


def test_clone_model_keeps_the_masks_and_shares_no_weights(data):
    network = keras.Sequential([keras.Input([3]), regressor().model])
    for model in (network, MonteCarlo(network, 2)):
        clone = keras.models.clone_model(model)
        assert not {id(w) for w in clone.weights} & {id(w) for w in model.weights}
        for ours, theirs in zip(clone.weights, model.weights, strict=True):
            if not ours.trainable:
                np.testing.assert_array_equal(ours, theirs)
        clone.set_weights(model.get_weights())
        np.testing.assert_array_equal(PosteriorMean(clone)(data[0]), PosteriorMean(model)(data[0]))


def test_layers_work_inside_keras_loops(normal):
    step = layers.TimeDistributed(BayesianDense(2, num_data=12))
    model = MonteCarlo(keras.Sequential([keras.Input([None, 3]), step]), 2)
    model.compile(keras.optimizers.Adam(0.05), GaussianNLL(1.0))
    x = normal(3, 4, 3)
    elbo = model.fit(x, x[..., :2], epochs=5, verbose=0).history["elbo"]
    assert elbo[-1] > elbo[0]
    assert predict(model, x, num_samples=2).mean.shape == (3, 4, 2)


def test_saved_model_export(data, tmp_path):
    model, x = regressor(), data[0]

    def exported(model):
        model.export(tmp_path / model.name, verbose=False)
        return tf.saved_model.load(tmp_path / model.name)

    model.model(x)  # Keras exports a subclassed model only after a call.
    mean, one, several = map(exported, (PosteriorMean(model), model.model, model))
    np.testing.assert_allclose(mean.serve(x[:5]), PosteriorMean(model)(x[:5]), atol=1e-6)
    assert several.serve(x).shape == (16, 2, 2)
    for stochastic in (one, several):
        assert 0 < np.abs(stochastic.serve(x) - stochastic.serve(x)).mean() < 0.2


def test_export_keeps_the_names_and_types_of_inputs(tmp_path):
    words, size = keras.Input([2], dtype="int32", name="words"), keras.Input([1], name="size")
    features = layers.Concatenate()([layers.Flatten()(layers.Embedding(5, 2)(words)), size])
    network = keras.Model({"words": words, "size": size}, BayesianDense(1, num_data=1)(features))
    PosteriorMean(network).export(tmp_path, verbose=False)
    x = {"words": np.int32([[1, 4]]), "size": np.float32([[0.5]])}
    served = tf.saved_model.load(tmp_path)
    np.testing.assert_allclose(served.serve(x), PosteriorMean(network)(x), atol=1e-6)
    assert set(served.signatures["serving_default"].structured_input_signature[1]) == set(x)
