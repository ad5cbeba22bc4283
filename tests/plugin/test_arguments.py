import re

import numpy as np
import pytest

import tfp_symbnn as sb


def dense(**options):
    return sb.BayesianDense(**{"units": 2, "num_data": 1} | options)


def convolution(**options):
    return sb.BayesianConv2D(**{"filters": 2, "kernel_size": 3, "num_data": 1} | options)


def network(**options):
    return sb.mlp(**{"sizes": [2, 2], "num_data": 1, "activation": None} | options)


def prediction(**options):
    defaults = {"model": dense(), "x": np.ones((2, 2)), "likelihood": sb.GaussianNLL(1)}
    return sb.predict(**defaults | options)


WRONG = [
    (dense, {"units": 0, "num_data": 2.5, "prior": -1.0, "kl_weight": float("nan"), "seed": "a"}),
    (dense, {"num_data": None, "prior": "eb", "estimator": "flipout", "initial_stddev": 0}),
    (dense, {"activation": "rleu", "fixed_mask": [[0.5]], "fixed_value": 1.0, "units": True}),
    (convolution, {"kernel_size": (1, 2, 3), "padding": "causal", "strides": 0}),
    (network, {"sizes": [3], "scheme": "Heavy", "fixed": "map", "scale": 0, "dropout": 1}),
    (prediction, {"num_samples": 0, "level": 95, "batch_size": -1, "likelihood": "mse"}),
    (prediction, {"model": "model.keras", "likelihood": None, "x": iter([np.ones((2, 2))])}),
    (sb.EmpiricalBayes, {"alpha": 0, "beta": -1, "per": "layer"}),
    (sb.ScaleMixture, {"weight": 1, "stddev2": 0}),
    (sb.GaussianNLL, {"stddev": 0}),
    (sb.GaussianNLL, {"stddev": "learned"}),
    (sb.KLWarmup, {"steps": 0}),
    (lambda num_samples: sb.MonteCarlo(dense(), num_samples), {"num_samples": 0}),
]


@pytest.mark.parametrize(
    ("build", "name", "value"), [(build, *pair) for build, wrong in WRONG for pair in wrong.items()]
)
def test_a_wrong_argument_is_named_with_its_value(build, name, value):
    with pytest.raises(ValueError, match=f"`{name}` must be .*{re.escape(f'{name}={value!r}')}"):
        build(**{name: value})


def test_laplace_refuses_summaries_for_a_network():
    served = sb.Predictive(network(), likelihood=sb.GaussianNLL(1), num_samples=2)
    with pytest.raises(ValueError, match=r"`model` must be .*`.model` of this Predictive"):
        sb.laplace(served, np.ones((2, 2)), np.ones((2, 2)))


def test_num_data_is_required():
    with pytest.raises(TypeError, match="num_data"):
        sb.BayesianDense(2)


def test_shapes_that_do_not_fit_are_named():
    with pytest.raises(ValueError, match=r"`fixed_mask` .* \(3, 2\) .* \(2, 3\)"):
        dense(fixed_mask=np.ones((2, 3), bool)).build((None, 3))
    with pytest.raises(ValueError, match=r"`y` must have the 2 rows"):
        prediction(y=np.ones((3, 2)))
    with pytest.raises(ValueError, match=r"`y` must be numbers.*'cat'"):
        prediction(y=["cat", "dog"])
    with pytest.raises(ValueError, match=r"`x` must be at least one row"):
        prediction(x=np.ones((0, 2)))
