import keras
import numpy as np
import pytest
from scipy import stats

from tfp_symbnn import (
    BayesianDense,
    EmpiricalBayes,
    Ensemble,
    GaussianNLL,
    MonteCarlo,
    PosteriorLogger,
    PosteriorMean,
    mlp,
    predict,
    report,
    set_kl,
)


def member(seed, scheme="heavy", **options):
    return mlp([3, 4, 2], num_data=8, activation="tanh", scheme=scheme, seed=seed, **options)


def linear(seed, **options):
    return keras.Sequential([keras.Input([3]), BayesianDense(1, seed=seed, **options)])


def test_each_member_trains_as_it_would_alone(normal):
    x, y = normal(8, 3), normal(8, 2)

    def trained(model):
        model.compile(keras.optimizers.SGD(0.05), GaussianNLL(1.0))
        return model.fit(x, y, epochs=3, shuffle=False, verbose=0).history

    options = {"prior": EmpiricalBayes(), "initial_stddev": 1e-7}
    alone = [MonteCarlo(member(seed, **options), 2) for seed in range(2)]
    ensemble = Ensemble([MonteCarlo(member(seed, **options), 2) for seed in range(2)])
    histories, together = list(map(trained, alone)), trained(ensemble)
    for name in ("loss", "elbo", "nll", "kl"):
        mean = np.mean([history[name] for history in histories], axis=0)
        np.testing.assert_allclose(together[name], mean, rtol=1e-4)
    for own, single in zip(ensemble.members, alone, strict=True):
        for ours, theirs in zip(own.get_weights(), single.model.get_weights(), strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-5)
    assert ensemble(x).shape == (8, 4, 2)


@pytest.mark.parametrize("steps", [(), (2,)])
def test_members_have_their_own_kl_weights_and_sample_weights(steps, normal, rng):
    x, y, weights = normal(8, *steps, 3), normal(8, *steps, 2), rng.uniform(0, 2, (8, *steps, 2))

    def trained(model, weights):
        model.fit(x, y, sample_weight=weights, epochs=2, shuffle=False, verbose=0)
        return model.evaluate(x, y, sample_weight=weights, verbose=0, return_dict=True)

    def compiled(model):
        model.compile(keras.optimizers.SGD(0.05), GaussianNLL(1.0), weighted_metrics=["mae"])
        return model

    def network(seed, **options):
        return MonteCarlo(member(seed, initial_stddev=1e-7, **options), 3)

    ensemble = compiled(Ensemble([network(0), network(1)]))
    set_kl(ensemble.members[1], weight=0.1)
    together, each = trained(ensemble, weights), []
    for number, kl_weight in enumerate([1.0, 0.1]):
        alone = compiled(network(number, kl_weight=kl_weight))
        each.append(trained(alone, weights[..., number]))
        pairs = zip(ensemble.members[number].get_weights(), alone.model.get_weights(), strict=True)
        for ours, theirs in pairs:
            np.testing.assert_allclose(ours, theirs, atol=1e-5)
    for name in ("loss", "elbo", "nll", "kl"):
        assert together[name] == pytest.approx(np.mean([logs[name] for logs in each]), rel=1e-4)
    errors = abs(np.mean([PosteriorMean(own)(x) for own in ensemble.members], 0) - y).mean(-1)
    assert together["mae"] == pytest.approx(np.average(errors, weights=weights.mean(-1)), rel=1e-4)


def test_members_reach_the_best_mean_field_fit_of_linear_regression(regression):
    """With correlated inputs that has the exact mean, and variances of 1 / diag(precision)."""
    ensemble = Ensemble([linear(seed, num_data=len(regression.x)) for seed in range(2)])
    rate = keras.optimizers.schedules.CosineDecay(0.05, 4000)
    ensemble.compile(keras.optimizers.Adam(rate), regression.loss, steps_per_execution=1000)
    ensemble.fit(regression.repeated, steps_per_epoch=4000, shuffle=False, verbose=0)
    for network in ensemble.members:
        q = network.layers[0].posterior()
        np.testing.assert_allclose(
            np.append(q.kernel_mean, q.bias_mean), regression.mean, atol=0.03
        )
        stddev = np.append(q.kernel_stddev, q.bias_stddev)
        np.testing.assert_allclose(stddev, np.diag(regression.precision) ** -0.5, rtol=0.12)


def test_prediction_is_the_even_mixture_of_the_members(scramble, normal):
    members = [scramble(linear(seed, num_data=1)) for seed in range(3)]
    x, y, fits = normal(4, 3), normal(4, 1), [m.layers[0].posterior() for m in members]
    means = np.array([x @ q.kernel_mean + q.bias_mean for q in fits])
    variances = np.array([x**2 @ q.kernel_stddev**2 + q.bias_stddev**2 for q in fits])
    exact = stats.norm(means, np.sqrt(variances + 1))

    p = predict(Ensemble(members), x, y, likelihood=GaussianNLL(1.0), num_samples=9001)
    np.testing.assert_allclose(p.mean, means.mean(0), atol=0.03)
    np.testing.assert_allclose(p.epistemic, variances.mean(0) + means.var(0), rtol=0.06)
    np.testing.assert_allclose(exact.cdf(p.upper).mean(0), 0.975, atol=0.003)
    np.testing.assert_allclose(p.log_likelihood, np.log(exact.pdf(y).mean(0)), atol=0.04)


def test_plain_members_make_a_deep_ensemble(normal):
    members, x = [keras.layers.Dense(3, "softmax") for _ in range(2)], normal(5, 4)
    ensemble = Ensemble(members)
    ensemble.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    mean = np.mean(ensemble(x), axis=1)
    assert ensemble.evaluate(x, mean.argmax(1), return_dict=True, verbose=0)["accuracy"] == 1
    np.testing.assert_allclose(predict(ensemble, x, num_samples=4).mean, mean, atol=1e-6)


def test_it_saves_with_its_masks_and_logs_every_member(normal, tmp_path):
    x, y = normal(8, 3), normal(8, 2)
    ensemble = Ensemble([MonteCarlo(member(seed, scheme="heavy_random"), 2) for seed in (0, 1)])
    ensemble.compile("adam", GaussianNLL(0.5))
    ensemble.fit(x, y, callbacks=[PosteriorLogger(tmp_path)], verbose=0)
    (events,) = (tmp_path / "posterior").iterdir()
    assert events.read_bytes().count(b"prior_variance/") == 4

    ensemble.save(tmp_path / "ensemble.keras")
    loaded = keras.saving.load_model(tmp_path / "ensemble.keras")
    before, after = (predict(model, x, num_samples=2) for model in (ensemble, loaded))
    np.testing.assert_array_equal(before.upper, after.upper)
    assert (loaded.num_samples, int(loaded.optimizer.iterations)) == (2, 1)


def test_the_report_lists_every_member():
    members = [member(0), member(1)]
    assert report(Ensemble(members)) == (*report(members[0]), *report(members[1]))


def test_mistakes_are_named():
    one = member(0)
    for members, message in [
        (one, "`members` must be a list"),
        ([], "`members` must be a list"),
        ([one, one], "build each anew"),
        ([one, MonteCarlo(member(1), 2)], "`num_samples` must be the same"),
        ([one, linear(1, num_data=9)], "`num_data` must be the same"),
    ]:
        with pytest.raises(ValueError, match=message):
            Ensemble(members)
    with pytest.raises(ValueError, match="wrap each member"):
        MonteCarlo(Ensemble([one]), 2)
    with pytest.warns(UserWarning, match="a seed of its own") as caught:
        Ensemble([one, member(0)])
    assert caught[0].filename == __file__
