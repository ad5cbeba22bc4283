import dataclasses

import numpy as np
import pytest

import tfp_symbnn
from symbnn_apps._tables.model.tangent import LAYERS, NetworkTangent
from symbnn_apps._tables.schema.schema import Inputs
from symbnn_apps._tables.schema.training_set import EncodedRows
from symbnn_apps._tables.training import network as networks
from symbnn_apps._tables.training.linearise import draw_changes
from symbnn_apps._tables.training.recipe import default_recipe

NO_CONTRASTS = np.zeros((4, 0), np.float32)


@pytest.fixture(scope="module", params=[0, 1], ids=["smooth", "sharp"])
def network(request):
    """Three numbers and two categorical columns in, two targets out, with wide posteriors."""
    recipe, rng = dataclasses.replace(default_recipe(100), width=8), np.random.default_rng(0)
    shape = networks.Shape(inputs=8, numbers=3, outputs=10, locations=2)
    network = networks.build_network(recipe, recipe.members[request.param], shape, 100, rng)
    for variable in network.trainable_variables:
        centre = -2.0 if "log_stddev" in variable.name else 0.0
        variable.assign(
            centre + (0.2 if len(variable.shape) == 2 else 0.7) * rng.normal(size=variable.shape)
        )
    return network


def rows_of(count, seed=1):
    rng = np.random.default_rng(seed)
    codes = np.column_stack([rng.integers(2, size=count), rng.integers(2, 5, count)])
    return Inputs(np.float32(rng.normal(size=(count, 3))), codes)


def jacobian(member, inputs):
    """Returns (rows, locations, weights) in units of the prior, by central differences."""
    columns, inputs = [], inputs._replace(dense=inputs.dense.astype(float))
    for name in LAYERS:
        for place in map(tuple, np.argwhere(member.priors[name])):
            step = np.zeros(member.priors[name].shape)
            step[place] = 1e-5 * member.priors[name][place]
            up, down = (member.weights | {name: member.weights[name] + s} for s in (step, -step))
            up, down = (NetworkTangent(w, NO_CONTRASTS, inputs).outputs[:, :2] for w in (up, down))
            columns.append((up - down) / 2e-5)
    return np.stack(columns, axis=-1)


def test_numpy_s_network_is_the_plugin_s(network):
    inputs = rows_of(5)
    x = np.hstack([inputs.dense, np.eye(5)[inputs.codes].sum(axis=1)]).astype(np.float32)
    ours = NetworkTangent(networks.export(network).weights, NO_CONTRASTS, inputs).outputs
    np.testing.assert_allclose(ours, tfp_symbnn.PosteriorMean(network)(x), atol=1e-4)


def test_every_free_weight_has_a_prior_as_wide_as_its_kernel_s_weights(network):
    member = networks.export(network)
    for name in LAYERS:
        is_free = member.stddevs[name][:-1] > 0
        assert np.array_equal(member.priors[name][:-1] > 0, is_free)
        squares = member.weights[name] ** 2 + member.stddevs[name] ** 2
        assert np.mean(
            squares[:-1][is_free] / member.priors[name][:-1][is_free] ** 2
        ) == pytest.approx(1)


@pytest.mark.parametrize(("rows", "most", "tolerance"), [(30, 100, 0.1), (600, 400, 0.25)])
def test_the_draws_follow_the_exact_posterior(network, monkeypatch, rows, most, tolerance):
    monkeypatch.setattr("symbnn_apps._tables.training.linearise._MOST_EQUATIONS", most)
    member, inputs, new = networks.export(network), rows_of(rows), rows_of(4, seed=2)
    errors = np.random.default_rng(3).normal(size=(rows, 2))
    data = EncodedRows(None, inputs, errors, np.arange(rows), "refuse")
    rng = np.random.default_rng(0)
    changes = draw_changes(member, NO_CONTRASTS, data, lambda _, y, v: (2 * v, y), 600, rng)
    step, *draws = NetworkTangent(member.weights, NO_CONTRASTS, new).moves(changes)

    both = jacobian(member, Inputs(*map(np.vstack, zip(new, inputs, strict=True))))
    at, seen = np.split(both.reshape(2 * len(both), -1), [8])
    gain = np.linalg.solve(seen @ seen.T + np.eye(len(seen)) / 4, seen @ at.T).T
    exact = np.sqrt(np.diag(at @ at.T - gain @ seen @ at.T))
    np.testing.assert_allclose(np.std(draws, axis=0).ravel(), exact, rtol=tolerance)
    np.testing.assert_allclose(step.ravel(), (rows < most) * gain @ errors.ravel() / 2, atol=1e-3)
