import numpy as np
import pytest

import tfp_symbnn
from symbnn_apps._tables.model.draws import draw_outputs, mean_locations
from symbnn_apps._tables.model.posterior import TrainedEnsemble
from symbnn_apps._tables.schema.columns import UNKNOWN
from symbnn_apps._tables.schema.schema import Inputs
from symbnn_apps._tables.training import network as networks
from symbnn_apps._tables.training.recipe import default_recipe

SHARES = [np.array([0.75, 0.25]), np.array([0.2, 0.3, 0.5])]


@pytest.fixture(scope="module", params=[0, 1], ids=["smooth", "sharp"])
def network(request):
    """Three numbers and two categorical columns in, two targets out, with wide posteriors."""
    recipe, rng = default_recipe(100), np.random.default_rng(0)
    shape = networks.Shape(inputs=8, numbers=3, outputs=10, locations=2)
    network = networks.build_network(recipe, recipe.members[request.param], shape, 100, rng)
    for variable in network.trainable_variables:
        centre = -2.0 if "log_stddev" in variable.name else 0.0
        variable.assign(
            centre + (0.2 if len(variable.shape) == 2 else 0.7) * rng.normal(size=variable.shape)
        )
    return network


def draws(network, dense, codes, count=20_000):
    inputs = Inputs(np.array(dense, np.float32), np.array(codes))
    blocks = draw_outputs(
        TrainedEnsemble([networks.export(network)]), inputs, SHARES, count, seed=0
    )
    return np.hstack([block.outputs for block in blocks])


def test_numpy_draws_agree_with_the_plugin(network):
    dense, codes = np.random.default_rng(1).normal(size=(3, 3)), [[0, 2], [1, 4], [0, 3]]
    x = np.hstack([dense, np.eye(5)[codes].sum(axis=1)]).astype(np.float32)
    theirs = tfp_symbnn.predict(
        network, x, likelihood=tfp_symbnn.GaussianNLL(1.0), num_samples=2_000
    )
    ours = draws(network, dense, codes)
    assert (np.abs(ours.mean(axis=0) - theirs.mean) < 0.1 * np.sqrt(theirs.epistemic)).all()
    np.testing.assert_allclose(ours.var(axis=0), theirs.epistemic, rtol=0.15)

    posterior = TrainedEnsemble([networks.export(network)])
    quick = mean_locations(posterior, Inputs(x[:, :3], np.array(codes)))
    np.testing.assert_allclose(quick, tfp_symbnn.PosteriorMean(network)(x)[:, :2], atol=1e-4)


def test_an_unknown_category_is_the_known_ones_in_their_proportions(network):
    means = draws(network, np.ones((3, 3)), [[0, 2], [1, 2], [UNKNOWN, 2]]).mean(axis=0)
    assert np.abs(means[0] - means[1]).max() > 0.08
    np.testing.assert_allclose(means[2], SHARES[0] @ means[:2], atol=0.015, rtol=0.005)
