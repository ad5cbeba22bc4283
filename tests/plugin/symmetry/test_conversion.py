import keras
import numpy as np
import pytest
from keras import layers

from tfp_symbnn import (
    BayesianDense,
    EmpiricalBayes,
    GaussianNLL,
    MonteCarlo,
    PosteriorMean,
    SymmetryWarning,
    make_bayesian,
    mlp,
    predict,
    report,
    symmetry_masks,
)

pytestmark = pytest.mark.filterwarnings("error::tfp_symbnn.SymmetryWarning")


@pytest.fixture
def trained(normal):
    scaling = layers.Normalization()
    scaling.adapt(3 + 2 * normal(50, 4))
    model = keras.Sequential(
        [
            keras.Input([4]),
            scaling,
            layers.Dense(6, name="first"),
            layers.BatchNormalization(),
            layers.ReLU(),
            keras.Sequential([layers.Dense(6, "tanh", name="second"), layers.Dropout(0.1)]),
            layers.Dense(2, use_bias=False, name="last"),
        ]
    )
    model.compile("adam", "mse")
    model.fit(normal(32, 4), normal(32, 2), batch_size=4, verbose=0)
    return model


def test_copy_starts_equal_trains_and_leaves_the_original_untouched(trained, normal):
    x, weights, config = normal(32, 4), trained.get_weights(), trained.get_config()
    bayesian = make_bayesian(trained, num_data=32, scheme="heavy")
    np.testing.assert_allclose(PosteriorMean(bayesian)(x), trained(x), atol=1e-5)
    counts = [mask.sum() for mask in symmetry_masks([4, 6, 6, 2])]
    assert [(row.name, row.fixed, row.interchangeable) for row in report(bayesian)[:3]] == list(
        zip(["first", "second", "last"], counts, [0, 0, 0], strict=True)
    )

    model = MonteCarlo(bayesian, 2)
    model.compile(keras.optimizers.Adam(0.03), GaussianNLL(1.0))
    history = model.fit(x, x[:, :2], batch_size=8, epochs=3, verbose=0).history
    assert history["elbo"][-1] > history["elbo"][0]
    assert all(map(np.array_equal, weights, trained.get_weights()))
    assert trained.get_config() == config


def test_chosen_frozen_and_pruned_layers(trained):
    few = make_bayesian(trained, num_data=1, scheme="heavy", layers=["last"])
    assert [(row.prior_variance, row.fixed) for row in report(few)[:3]] == [
        (None, 0),
        (None, 0),
        (1, 0),
    ]
    for options in ({}, {"scheme": "none"}):  # With no mask and no warning.
        assert not any(
            row.fixed for row in report(make_bayesian(trained, num_data=1, **options))[:3]
        )
    pruned = make_bayesian(trained, num_data=1, layers=["second", "last"], fixed="zero")
    expected = np.where(symmetry_masks([6, 6, 2])[1], 0, trained.get_layer("last").kernel)
    np.testing.assert_array_equal(pruned.get_layer("last").posterior().kernel_mean, expected)

    trained.layers[-2].trainable = False
    with pytest.warns(UserWarning, match=r"weights of 'second' \(it is frozen\)\. "):
        rows = report(make_bayesian(trained, num_data=1, scheme="heavy", prior=2.0))[:3]
    assert [(row.prior_variance, row.interchangeable) for row in rows] == [
        (4, 0),
        (None, 0),
        (4, 0),
    ]

    with pytest.raises(ValueError, match=r"`layers` must be among .*layers='nope'"):
        make_bayesian(trained, num_data=1, scheme="heavy", layers=["nope"])


def test_branches_and_shared_layers_void_the_guarantee(normal, scramble):
    left, right = keras.Input([3], name="left"), keras.Input([3], name="right")
    shared = layers.Dense(3, name="shared")
    trunk = layers.Dense(3, name="trunk")(shared(left) * shared(right))
    merged = layers.Add(name="sum")([trunk, layers.Dense(3, name="block")(trunk)])
    outputs = layers.Dense(2, name="head")(layers.Dense(3, "relu", name="neck")(merged))
    point = scramble(keras.Model({"left": left, "right": right}, {"y": outputs}))

    with pytest.warns(
        SymmetryWarning, match="'shared' .*shared.*'trunk' .*branches.*'block' .*Add"
    ):
        bayesian = make_bayesian(point, num_data=1, scheme="heavy")
    make_bayesian(point, num_data=1)  # Without masks there is no guarantee to void.
    x = {"left": normal(4, 3), "right": normal(4, 3)}
    np.testing.assert_allclose(PosteriorMean(bayesian)(x)["y"], point(x)["y"], atol=1e-5)
    left_over = {row.name: row.interchangeable for row in report(bayesian)}
    assert left_over == {"shared": None, "trunk": None, "block": None, "neck": 0, "head": 0}


def test_report_counts_and_prints():
    with pytest.warns(SymmetryWarning):
        rows = report(
            MonteCarlo(mlp([8, 50, 1], num_data=1, activation="relu", scheme="heavy", prior=0.5), 2)
        )
    assert [(r.fixed, r.free, r.interchangeable, r.prior_variance) for r in rows] == [
        (28, 8 * 50 - 28 + 50, 43, 0.25),
        (0, 51, 0, 0.25),
    ]
    assert str(rows).splitlines()[1].split()[1:] == ["28", "422", "43", "0.25"]


def test_subclassed_models_are_reported_but_not_converted(normal):
    class Opaque(keras.Model):
        def __init__(self):
            super().__init__()
            self.layer = BayesianDense(2, num_data=1)

        def call(self, x):
            return self.layer(x)

    model = Opaque()
    model(normal(1, 3))
    (row,) = report(model)
    assert (row.free, row.interchangeable) == (8, None)
    assert "subclassed" in row.note
    with pytest.raises(ValueError, match="Sequential or functional"):
        make_bayesian(model, num_data=1, scheme="heavy")


def test_a_sequence_model_with_unusual_layers(rng, scramble):
    point = keras.Sequential(
        [
            keras.Input([5], dtype="int32"),
            layers.Embedding(7, 3),
            layers.GRU(3, return_sequences=True),
            layers.Lambda(lambda values: 20 * keras.ops.tanh(values)),
            layers.TimeDistributed(layers.Dense(4, layers.PReLU("ones"), name="steps")),
            layers.Dense(2, name="head"),
        ]
    )
    x = rng.integers(7, size=(3, 5))
    expected = scramble(point)(x)
    bayesian = make_bayesian(point, num_data=1, scheme="heavy")
    np.testing.assert_allclose(PosteriorMean(bayesian)(x), expected, atol=1e-5)
    assert [(row.name, row.fixed) for row in report(bayesian)[:2]] == [("steps", 3), ("head", 1)]
    assert not set(map(id, point.weights)) & set(map(id, bayesian.weights))


@pytest.mark.filterwarnings("ignore:.*does not support masking", "error:No uncertainty")
def test_every_kind_converts_starts_equal_and_reloads(rng, normal, tmp_path):
    ids = keras.Input([5], dtype="int32")
    words = layers.Embedding(7, 4, mask_zero=True, name="words")(ids)
    attention = layers.MultiHeadAttention(2, 3, use_gate=True, kernel_regularizer="l2", name="mha")
    h = attention(words, words, use_causal_mask=True)
    both = layers.Bidirectional(layers.LSTM(2, return_sequences=True, name="lstm"), name="both")
    h, state = layers.GRU(4, return_sequences=True, return_state=True, name="gru")(both(h))
    h = layers.GroupQueryAttention(2, 2, 1, use_bias=False, name="gqa")(h, words)
    h = layers.GRU(4, reset_after=False, name="last")(h, initial_state=state)
    point = keras.Model(ids, layers.EinsumDense("ab,bc->ac", 2, bias_axes="c", name="out")(h))
    point.set_weights([0.6 * normal(*weight.shape) for weight in point.weights])
    x = rng.integers(7, size=(8, 5)) * (rng.random((8, 5)) < 0.7)

    bayesian = make_bayesian(point, num_data=8, scheme="heavy", prior=EmpiricalBayes(), seed=0)
    np.testing.assert_allclose(PosteriorMean(bayesian)(x), point(x), atol=1e-5)
    rows = report(bayesian)
    assert sum(row.free for row in rows) == point.count_params() == bayesian.count_params() / 2
    assert {"words", "mha/gate", "backward_lstm", "gqa/key", "out"} < {row.name for row in rows}
    assert all(row.prior_variance and not row.deterministic for row in rows)

    model = MonteCarlo(bayesian, 1)
    model.compile("adam", GaussianNLL(1.0), run_eagerly=True)
    before = [weight.numpy() for weight in bayesian.trainable_weights]
    model.fit(x, normal(8, 2), verbose=0)
    assert not any(map(np.array_equal, before, bayesian.trainable_weights))
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    np.testing.assert_array_equal(PosteriorMean(loaded)(x), PosteriorMean(model)(x))
    assert report(loaded) == report(model)
    assert predict(loaded, x, num_samples=2).epistemic.max() > 0

    for chosen, expected in (("both", ["forward_lstm", "backward_lstm"]), ("backward_lstm", None)):
        few = make_bayesian(point, num_data=8, scheme="heavy", layers=[chosen])
        np.testing.assert_allclose(PosteriorMean(few)(x), point(x), atol=1e-5)
        assert [row.name for row in report(few) if not row.deterministic] == (expected or [chosen])


def test_what_stays_deterministic_is_reported_with_the_reason(normal):
    class Block(layers.Layer):
        def __init__(self, **kwargs):
            super().__init__(**kwargs)
            self.parts = {"only": layers.Dense(2, name="inner")}

        def build(self, shape):
            self.parts["only"].build(shape)

        def call(self, x):
            return self.parts["only"](x)

    point = keras.Sequential(
        [
            keras.Input([3, 2], batch_size=1),
            layers.Conv1D(2, 1, groups=2, name="grouped"),
            layers.LSTM(2, stateful=True, return_sequences=True, name="stateful"),
            layers.SimpleRNN(2, name="simple"),
            Block(),
            layers.LayerNormalization(trainable=False, name="norm"),
            layers.Dense(1, name="head"),
        ]
    )
    with pytest.warns(UserWarning, match="'grouped' .*'stateful' .*'simple' .*'inner' [^']*$"):
        rows = report(make_bayesian(point, num_data=1, scheme="heavy"))
    assert [(row.name, row.fixed, row.free, row.deterministic) for row in rows] == [
        ("head", 0, 3, ""),
        ("grouped", 0, 4, "it is grouped"),
        ("stateful", 0, 40, "it is stateful"),
        ("simple", 0, 10, "SimpleRNN has no Bayesian counterpart"),
        ("inner", 0, 6, "it is inside a subclassed model or layer"),
        ("norm", 4, 0, "LayerNormalization has no Bayesian counterpart"),
    ]
    assert "point weights  it is stateful" in str(rows)
    assert report(point)[0].deterministic == "it was not converted"
