from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from symbnn_apps.ner._training.discriminant import _RIDGE, _WEIGHT, discriminants

# O, and the four roles of an old type and of two new ones.
CLASSES, IS_NEW, WIDTH = 13, [False, True, True], 6
TYPE = np.array([0] * 5 + [1] * 4 + [2] * 4)
ROLE = np.array([0] * 5 + [1, 2, 3, 4] * 2)
UNSURE = np.isin(np.arange(CLASSES), [0, 5, 6, 7, 8])  # An O that may hide a new type.


def examples_of(vectors, targets, parts, shares):
    return SimpleNamespace(
        encoding=SimpleNamespace(vectors=vectors, step=1.0),
        allowed=np.vstack([np.eye(CLASSES, dtype=bool), UNSURE]),
        shares=np.float32(shares),
        training_tokens=lambda: (np.arange(len(targets)), targets, parts),
    )


def log_odds(vectors, groups):
    """Gaussians with one covariance, each against the first."""
    means = np.array([vectors[groups == g].mean(axis=0) for g in range(groups.max() + 1)])
    within = np.cov((vectors - means[groups]).T, bias=True) + _RIDGE * np.eye(WIDTH)
    scores = np.array([stats.multivariate_normal(mean, within).logpdf(vectors) for mean in means])
    return (scores - scores[0]).T


@pytest.mark.parametrize("seed", range(3))
def test_each_head_gets_gaussian_log_odds_from_the_sure_tokens_that_it_learns_from(seed):
    rng = np.random.default_rng(seed)
    target, part = rng.integers(CLASSES + 1, size=3_000), rng.integers(3, size=3_000)
    vectors = np.float32(
        rng.normal(size=(CLASSES + 1, WIDTH))[target] + rng.normal(size=(3_000, WIDTH))
    )
    examples = examples_of(vectors, target, part, [[1, 1], [0, 1], [1, 0]])
    for head, (kernel, bias) in enumerate(discriminants(examples, IS_NEW)):
        used = (target < CLASSES) & (part != head + 1)
        own, classes = vectors[used], target[used]
        expected = log_odds(own, TYPE[classes])[:, TYPE] + log_odds(own, ROLE[classes])[:, ROLE]
        np.testing.assert_allclose((own @ kernel + bias) / _WEIGHT, expected, atol=0.01)
        assert not kernel[:, :5].any() and not bias[:5].any()


def test_a_role_that_no_token_has_never_wins():
    target = np.tile([0, 0, 8, 12], 10)
    vectors = np.float32(
        np.random.default_rng(0).normal(size=(40, WIDTH)) + 9 * np.eye(WIDTH)[target % 5]
    )
    ((kernel, bias),) = discriminants(examples_of(vectors, target, 0 * target, [[1]]), IS_NEW)
    np.testing.assert_array_equal((vectors @ kernel + bias).argmax(axis=1), target)
