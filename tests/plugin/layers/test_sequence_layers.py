"""The embedding, einsum and recurrent layers, against Keras's own."""

import functools

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers
from scipy import stats

import tfp_symbnn as sb
from tfp_symbnn._layers import scope
from tfp_symbnn._layers.base import bayesian_layers
from tfp_symbnn._layers.embedding import _NOISE_ROWS
from tfp_symbnn._posteriors.mean_field import as_posterior

IDS = np.array([[1, 2, 3, 1, 6], [4, 0, 4, 0, 0], [0, 0, 5, 2, 2]])
SEQUENCES = (3, 5, 2)
KINDS = [
    ("Embedding", (7, 3), {}),
    ("EinsumDense", ("abc,cde->abde", (None, 3, 4), "tanh", "de"), {}),
    ("EinsumDense", ("...c,cd->...d", 4), {}),
    ("EinsumDense", ("abc,cd->abd", (5, 4)), {"bias_axes": "b"}),
    ("LSTM", (4,), {"return_sequences": True}),
    ("GRU", (4,), {}),
]


def bayesian(kind, arguments, **options):
    return getattr(sb, f"Bayesian{kind}")(*arguments, **{"num_data": 1} | options)


def draw_into(stock, layer, normal):
    """Gives the stock layer one draw of the weights, and returns the plan for the same draw."""
    q = layer.posterior()
    kernel, bias = [
        None if mean is None else mean + stddev * normal(*mean.shape)
        for mean, stddev in (q[:2], q[2:])
    ]
    kernels = np.split(kernel, [-stock.units]) if isinstance(stock, layers.RNN) else [kernel]
    stock.set_weights(kernels if bias is None else [*kernels, bias])
    return {id(layer): functools.partial(layer._apply, kernel, bias)}


def assert_same(found, expected):
    keras.tree.map_structure(
        functools.partial(np.testing.assert_allclose, atol=1e-5), found, expected
    )


@pytest.mark.parametrize(("kind", "arguments", "options"), KINDS)
def test_outputs_and_kl_with_fixed_entries(kind, arguments, options, rng, normal, scramble):
    x = IDS if kind == "Embedding" else normal(*SEQUENCES)
    stock, unmasked = (
        getattr(layers, kind)(*arguments, **options),
        bayesian(kind, arguments, **options),
    )
    assert unmasked(x).shape == stock(x).shape
    assert unmasked.compute_output_shape(x.shape) == stock.compute_output_shape(x.shape)
    mask = rng.random(unmasked.posterior().kernel_mean.shape) < 0.3
    more = {"fixed_mask": mask, "fixed_value": 0.7, "prior": 0.5, "num_data": 4}
    layer = bayesian(kind, arguments, **options | more)
    layer(x)
    with scope.following(draw_into(stock, scramble(layer), normal)):
        assert_same(layer(x), stock(x))

    q = layer.posterior()
    np.testing.assert_array_equal(q.kernel_stddev == 0, mask)
    np.testing.assert_allclose(q.kernel_mean[mask], 0.7)
    parts = [(q.kernel_mean[~mask], q.kernel_stddev[~mask]), q[2:]][: 1 + layer.use_bias]
    kl = sum(np.sum(np.log(0.5 / sd) + (sd**2 + mean**2) / 0.5 - 0.5) for mean, sd in parts)
    assert float(sum(layer.losses)) == pytest.approx(kl / 4, rel=1e-5)
    (row,) = sb.report(layer)
    assert (row.fixed, row.free) == (mask.sum(), sum(np.size(mean) for mean, _ in parts))


@pytest.mark.filterwarnings("ignore:.*does not support masking")
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("LSTM", {"return_sequences": True, "return_state": True}),
        ("LSTM", {"go_backwards": True, "use_bias": False, "activation": "relu"}),
        ("GRU", {"return_sequences": True, "go_backwards": True, "zero_output_for_mask": True}),
        ("GRU", {"reset_after": False, "return_state": True, "recurrent_activation": "tanh"}),
        ("GRU", {"use_bias": False, "unroll": True, "dropout": 0.5, "recurrent_dropout": 0.5}),
    ],
)
def test_recurrent_options_states_and_padding(kind, options, normal, scramble):
    x, stock, layer = (
        normal(*SEQUENCES),
        getattr(layers, kind)(4, **options),
        bayesian(kind, [4], **options),
    )
    states = [tf.constant(normal(3, 4)) for _ in stock.state_size]
    stock(x), layer(x)
    with scope.following(draw_into(stock, scramble(layer), normal)):
        for more in ({"mask": IDS > 0}, {"initial_state": states, "mask": IDS > 0}):
            assert_same(layer(x, **more), stock(x, **more))


def test_a_sequence_has_one_draw_and_a_call_has_its_own(normal):
    # With its memory shut out, a GRU maps equal steps to equal outputs only under equal weights.
    fixed = np.zeros((2 + 3, 9), bool)
    fixed[2:] = True
    options = {"fixed_mask": fixed, "recurrent_activation": tf.zeros_like, "initial_stddev": 0.5}
    layer = sb.BayesianGRU(3, num_data=1, return_sequences=True, **options)
    x = np.tile(normal(1, 1, 2), (2, 6, 1))
    draws = np.array([layer(x), layer(x), *np.swapaxes(sb.MonteCarlo(layer, 2)(x), 0, 1)])
    assert np.ptp(draws, axis=(1, 2)).max() < 1e-6
    assert len(np.unique(draws[:, 0, 0, 0])) == 4


def test_recurrent_dropout_keeps_the_mean_and_acts_only_in_training():
    options = {"activation": None, "recurrent_activation": tf.ones_like, "use_bias": False}
    options |= {"fixed_mask": np.ones((2, 4), bool), "fixed_value": 1.0}
    x = np.ones((4000, 2, 1), "float32")
    for rate, values in (("dropout", [0, 6]), ("recurrent_dropout", [2, 4])):
        layer = sb.BayesianLSTM(1, num_data=1, seed=0, **options, **{rate: 0.5})
        dropped = layer(x, training=True)
        np.testing.assert_array_equal(np.unique(dropped), values)
        assert np.mean(dropped) == pytest.approx(3, abs=0.15)
        np.testing.assert_array_equal(layer(x), 3)


def test_starting_means_are_keras_own_and_differ_between_directions(normal):
    both = layers.Bidirectional(sb.BayesianLSTM(4, num_data=1, seed=3))
    both(normal(*SEQUENCES))
    forward, backward = [layer.posterior() for layer in bayesian_layers(both)]
    recurrent = forward.kernel_mean[2:].numpy()
    np.testing.assert_allclose(recurrent @ recurrent.T, np.eye(4), atol=1e-5)
    np.testing.assert_array_equal(forward.bias_mean, np.repeat([0, 1, 0, 0], 4))
    assert not np.any(forward.kernel_mean == backward.kernel_mean)
    assert np.any(both.forward_layer._next_seed() != both.backward_layer._next_seed())


def test_a_large_table_gives_each_id_one_exact_uncorrelated_vector(normal):
    table = normal(100_000, 2)
    layer = sb.BayesianEmbedding(*table.shape, num_data=1, weights=[table], initial_stddev=0.5)
    ids = np.array([5, 6, 5 + _NOISE_ROWS, 99_999, 5, -1])
    draws = sb.MonteCarlo(layer, 400)(ids).numpy()
    np.testing.assert_array_equal(draws[[0, 3]], draws[4:])
    noise = np.swapaxes(draws[:4] - table[ids[:4], None], 1, 2).reshape(8, -1) / 0.5
    np.testing.assert_allclose(np.cov(noise), np.eye(8), atol=0.22)
    assert stats.kstest(noise.ravel(), "norm").pvalue > 0.01

    def run(seed):
        draws = layer._draws(layer.posterior(), 4, seed)
        return [look_up(tf.constant([1])) for look_up in draws]

    graph = tf.function(run).get_concrete_function(tf.TensorSpec([2], tf.int32)).graph
    random = [
        op.outputs[0] for op in graph.get_operations() if op.type.startswith("StatelessRandom")
    ]
    assert 0 < sum(tensor.shape.num_elements() for tensor in random) < table.size / 10


def test_an_embedding_has_the_gradient_of_its_closed_form(scramble):
    layer = sb.BayesianEmbedding(7, 2, num_data=1)
    layer(IDS)
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(scramble(layer)(IDS)) + sum(layer.losses)
    gradient, _ = tape.gradient(loss, layer.trainable_weights)
    assert isinstance(gradient, tf.Tensor)  # Adam would square a repeated row's parts one by one.
    assert_same(gradient, np.bincount(IDS.ravel())[:, None] + layer.posterior().kernel_mean)


def tagger():
    shared = {"num_data": 4000, "return_sequences": True}
    return keras.Sequential(
        [
            keras.Input([5], dtype="int32"),
            sb.BayesianEmbedding(7, 4, num_data=4000, mask_zero=True, prior=sb.ScaleMixture()),
            sb.BayesianGRU(4, prior=sb.EmpiricalBayes(per="unit"), dropout=0.1, **shared),
            sb.BayesianLSTM(4, fixed_mask=np.eye(8, 16), go_backwards=True, **shared),
        ]
    )


def test_padding_changes_nothing_and_its_mask_is_passed_on(scramble):
    model = sb.PosteriorMean(scramble(tagger()))
    left, right = model(np.array([[0, 0, 3, 1, 2], [3, 1, 2, 0, 0]]))
    assert_same(left[:3], right[2:])
    assert sb.MonteCarlo(model.model, 2)(IDS)._keras_mask.shape == (3, 2, 5)


@pytest.mark.filterwarnings("ignore:.*does not support masking")
def test_fit_under_xla_then_save_and_load(rng, tmp_path):
    x, network = rng.integers(7, size=(16, 5)), tagger()
    network.add(sb.BayesianEinsumDense("abc,cd->ad", 2, "softmax", "d", num_data=4000))
    model = sb.MonteCarlo(network, 1)
    model.compile(keras.optimizers.SGD(0.1), "sparse_categorical_crossentropy", jit_compile=True)
    before = [weight.numpy() for weight in model.trainable_weights]
    nll = model.fit(x, x[:, 0] > 4, epochs=8, verbose=0).history["nll"]
    assert model.jit_compile and nll[-1] < nll[0]
    assert not any(map(np.array_equal, before, model.trainable_weights))

    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    np.testing.assert_array_equal(sb.PosteriorMean(loaded)(x), sb.PosteriorMean(model)(x))
    assert sb.report(loaded) == sb.report(model)


def test_predict_agrees_with_plain_calls_on_a_first_recurrent_layer(normal, scramble):
    x, inputs = normal(*SEQUENCES), keras.Input([5, 2])
    _, state = sb.BayesianGRU(2, num_data=1, return_state=True)(inputs, initial_state=inputs[:, 0])
    model = scramble(keras.Model(inputs, state))
    call = tf.function(model)
    draws = np.array([call(x) for _ in range(1000)])
    result = sb.predict(model, x, likelihood=sb.GaussianNLL(1.0), num_samples=1000)
    np.testing.assert_allclose(result.mean, draws.mean(axis=0), atol=0.05)
    np.testing.assert_allclose(result.epistemic, draws.var(axis=0), rtol=0.35)


def test_a_constant_seed_leaves_no_random_operation():
    posterior = as_posterior(tagger())
    probe, seed = posterior._probe(tf.constant(IDS[:1])), tf.constant(1)
    run = tf.function(lambda x: posterior._draw_outputs(x, probe, 1, seed))
    graph = run.get_concrete_function(tf.TensorSpec([None, 5], tf.int32)).graph.as_graph_def()
    nodes = [*graph.node, *(node for f in graph.library.function for node in f.node_def)]
    assert not [node.op for node in nodes if "Random" in node.op]


def test_mixed_precision_keeps_large_ids_whole(normal):
    shared = {"num_data": 1, "dtype": "mixed_bfloat16"}
    table = np.float32(np.arange(3000) % 2)[:, None]
    vectors = sb.BayesianEmbedding(3000, 1, weights=table, **shared)(np.float32([[2998, 2999]]))
    np.testing.assert_allclose(tf.cast(vectors, tf.float32)[0, :, 0], [0, 1], atol=0.05)
    for kind, arguments, options in KINDS[2:]:
        assert (
            bayesian(kind, arguments, **options | shared)(normal(*SEQUENCES)).dtype == tf.bfloat16
        )


@pytest.mark.parametrize(
    ("kind", "arguments", "name", "value"),
    [
        ("LSTM", [2], "stateful", True),
        ("LSTM", [2], "recurrent_regularizer", "l2"),
        ("GRU", [2], "recurrent_dropout", 1.5),
        ("GRU", [2], "recurrent_activation", "sigmod"),
        ("Embedding", [2, 2], "embeddings_constraint", "unit_norm"),
        ("Embedding", [2, 2], "embeddings_initializer", "unifrom"),
        ("Embedding", [2, 2], "weights", np.ones((3, 2))),
    ],
)
def test_what_is_not_supported_is_named(kind, arguments, name, value):
    with pytest.raises(ValueError, match=f"`{name}` must .* Received: {name}"):
        bayesian(kind, arguments, **{name: value})
