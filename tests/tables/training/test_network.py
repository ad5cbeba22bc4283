import dataclasses

import numpy as np
import pytest

import tfp_symbnn
from symbnn_apps._tables.model.tangent import LAYERS, NetworkTangent
from symbnn_apps._tables.reading.frames import array_table
from symbnn_apps._tables.schema.schema import Inputs
from symbnn_apps._tables.schema.training_set import training_set
from symbnn_apps._tables.training import network as networks
from symbnn_apps._tables.training.fit_posterior import TrainedEnsemble, fit_posterior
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


def priors_of(member):
    """Each free weight's prior standard deviation: empirical Bayes, times the gate."""
    priors = {}
    for name, (layer, gate) in member.layers.items():
        q = layer.posterior()
        bias = (q.bias_mean, q.bias_stddev) if layer.use_bias else np.zeros((2, layer.units))
        kernel, bias = (
            (s > 0) * np.sqrt((np.sum((s > 0) * (m**2 + s**2)) + 2) / (np.sum(s > 0) + 4))
            for m, s in map(np.array, [(q.kernel_mean, q.kernel_stddev), bias])
        )
        priors[name] = np.vstack([abs(gate[:, None]) * kernel, bias])
    return priors


def jacobian(member, inputs):
    """Returns (rows, locations, weights) in units of the prior, by central differences."""
    columns, inputs = [], inputs._replace(dense=inputs.dense.astype(float))
    priors = priors_of(member)
    for name in LAYERS:
        for place in map(tuple, np.argwhere(priors[name])):
            step = np.zeros(priors[name].shape)
            step[place] = 1e-5 * priors[name][place]
            up, down = (member.weights | {name: member.weights[name] + s} for s in (step, -step))
            up, down = (NetworkTangent(w, NO_CONTRASTS, inputs).outputs[:, :2] for w in (up, down))
            columns.append((up - down) / 2e-5)
    return np.stack(columns, axis=-1)


def test_numpy_s_network_is_the_plugin_s(network):
    inputs = rows_of(5)
    x = np.hstack([inputs.dense, np.eye(5)[inputs.codes].sum(axis=1)]).astype(np.float32)
    ours = NetworkTangent(networks.export(network).weights, NO_CONTRASTS, inputs).outputs
    np.testing.assert_allclose(ours, tfp_symbnn.PosteriorMean(network)(x), atol=1e-4)


def test_the_saved_draws_follow_the_exact_posterior(network, monkeypatch):
    monkeypatch.setattr("symbnn_apps._tables.training.fit_posterior._MOST_DRAWS", 1_000)
    rows, new, member = rows_of(30), rows_of(4, seed=2), networks.export(network)
    table = array_table("table", np.hstack([*rows, rows.dense[:, :2] ** 2]))
    data = training_set(table, table, ["5", "6"], categorical=["3", "4"])
    ensemble = TrainedEnsemble([member], np.ones(1), NO_CONTRASTS)
    precisions = np.random.default_rng(3).uniform(1, 9, (30, 2))
    posterior = fit_posterior(ensemble, data, lambda outputs: precisions)
    changes = {name: posterior.arrays[f"changes0/{name}"] for name in LAYERS}
    moves = NetworkTangent(member.weights, NO_CONTRASTS, new).moves(changes)

    both = jacobian(member, Inputs(*map(np.vstack, zip(new, data.inputs, strict=True))))
    at, seen = np.split(both.reshape(2 * len(both), -1), [8])
    gain = np.linalg.solve(seen @ seen.T + np.diag(1 / precisions.ravel()), seen @ at.T).T
    exact = np.sqrt(np.diag(at @ at.T - gain @ seen @ at.T))
    np.testing.assert_allclose(moves.std(axis=1).ravel(), exact, rtol=0.08)
