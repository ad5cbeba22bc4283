"""Priors: the log density of each, and the KL divergence of a mean-field Gaussian from it."""

import abc
import dataclasses
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from keras import ops

from symbnn_core import checks
from tfp_symbnn._backend.tensors import Tensor, multiply_no_nan, read
from tfp_symbnn._serialization import register


class Sums(NamedTuple):
    """All that a Gaussian prior needs of a group of free weights: Σ1, Σ(σ² + μ²) and Σ log σ."""

    size: Tensor
    moment: Tensor
    log_stddev: Tensor

    def gaussian_kl(self, variance: Tensor) -> Tensor:
        """Returns KL(q ‖ N(0, variance)), with one variance for all groups or one for each."""
        groups = self.moment / variance + self.size * (ops.log(variance) - 1)
        return ops.sum(groups / 2 - self.log_stddev)


class MeanField(NamedTuple):
    """Independent Gaussians over a kernel or a bias.

    `free` is 1 where an entry is random and 0 where it is fixed, or None if none is fixed. The
    first three are not masked: a KL at σ = 0 would have NaN gradients. `unit_sums` are each output
    unit's `sums`, where they are known already.
    """

    mean: Tensor
    log_stddev: Tensor
    stddev: Tensor
    free: Tensor | None
    unit_sums: Sums | None = None

    @classmethod
    def of(cls, mean: Any, log_stddev: Any, free: Any = None) -> "MeanField":
        """Reads each variable once."""
        log_stddev = read(log_stddev)
        free = None if free is None else read(free)
        return cls(read(mean), log_stddev, ops.exp(log_stddev), free)

    def total(self, values: Tensor, axis: list[int] | None = None) -> Tensor:
        """Sums `values` over the free entries."""
        return ops.sum(values if self.free is None else values * self.free, axis)

    def sums(self, axis: list[int] | None = None) -> Sums:
        """Sums over the free entries: all of them, or with every axis but the last, each unit's."""
        if self.unit_sums is not None:
            return self.unit_sums if axis else Sums(*map(ops.sum, self.unit_sums))
        size = ops.sum(ops.ones_like(self.mean) if self.free is None else self.free, axis)
        moment = self.total(ops.square(self.stddev) + ops.square(self.mean), axis)
        return Sums(size, moment, self.total(self.log_stddev, axis))


class Prior(abc.ABC):
    """Base of the priors. To write your own, subclass it and give `log_prob`.

    The KL is then estimated as the mean of log q(w) − log p(w) over fresh draws at every step
    (Blundell et al., 2015, "Weight Uncertainty in Neural Networks").

    To save a model with it, decorate the class with `keras.saving.register_keras_serializable()`,
    and either keep each argument of the constructor as an attribute of that name, as a dataclass
    does, or override `get_config`.
    """

    @abc.abstractmethod
    def log_prob(self, weights: Tensor) -> Tensor:
        """Returns the log density of each weight, in the shape of `weights`.

        `weights` is a kernel or a bias, and may have a leading axis of draws. The density must be
        positive everywhere. A missing constant shifts the logged ELBO and changes nothing else.
        """

    def _checked_log_prob(self, weights: Tensor) -> Tensor:
        values = ops.cast(self.log_prob(weights), weights.dtype)
        if values.shape != weights.shape:
            raise ValueError(
                f"`{type(self).__name__}.log_prob` must return one value for each weight, so that "
                f"fixed ones can be left out: do not sum them. Received: shape {values.shape} for "
                f"weights of shape {weights.shape}"
            )
        return values

    def _log_density(self, weights: Tensor, free: Tensor | None) -> Tensor:
        """Returns the joint log density of a kernel's or a bias's free entries, less a constant."""
        values = self._checked_log_prob(weights)
        return ops.sum(values if free is None else multiply_no_nan(values, free))

    def _kl(self, q: MeanField, noise: Callable[[], Tensor]) -> Tensor:
        """Returns KL(q ‖ prior). `noise()` gives standard normals of shape (draws, *q's shape)."""
        epsilon = noise()
        log_q = -q.log_stddev - (ops.square(epsilon) + math.log(2 * math.pi)) / 2
        log_p = self._checked_log_prob(q.mean + q.stddev * epsilon)
        return q.total(ops.mean(log_q - log_p, axis=0))

    def _variance(self, q: MeanField) -> Tensor:
        """Returns the prior variance: a scalar, one for each output unit, or NaN if unknown."""
        return ops.convert_to_tensor(math.nan, q.mean.dtype)

    def get_config(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Prior":
        return cls(**config)


@dataclasses.dataclass
class FixedGaussian(Prior):
    """N(0, stddev²), which users spell as a float."""

    stddev: float

    def log_prob(self, weights: Tensor) -> Tensor:
        return _normal_log_prob(weights, self.stddev)

    def _kl(self, q: MeanField, noise: Callable[[], Tensor]) -> Tensor:
        if q.unit_sums is not None:
            return q.sums().gaussian_kl(self._variance(q))
        # One sum, where `Sums` has three, takes a twentieth off a small step.
        moments = (ops.square(q.stddev) + ops.square(q.mean)) * (0.5 / self.stddev**2)
        return q.total(moments - q.log_stddev + (math.log(self.stddev) - 0.5))

    def _variance(self, q: MeanField) -> Tensor:
        return ops.convert_to_tensor(self.stddev**2, q.mean.dtype)


@register
@dataclasses.dataclass
class EmpiricalBayes(Prior):
    """N(0, s) with s ~ InverseGamma(alpha, beta), and s set to its best value at every step.

    For a group of m free weights, ŝ = (Σ(σ² + μ²) + 2β) / (m + 2α + 2) (Wu et al., 2019,
    "Deterministic Variational Inference for Robust Bayesian Neural Networks"). A layer's biases
    are one further group. `mcmc` integrates s out.

    Args:
        alpha: Shape of the hyperprior.
        beta: Scale of the hyperprior.
        per: "kernel" for one variance for each kernel, or "unit" for one for the incoming weights
            of each output unit.
    """

    alpha: float = 1.0
    beta: float = 10.0
    per: str = "kernel"

    def __post_init__(self) -> None:
        self.alpha = checks.positive("alpha", self.alpha)
        self.beta = checks.positive("beta", self.beta)
        checks.one_of("per", self.per, ("kernel", "unit"))

    def log_prob(self, weights: Tensor) -> Tensor:
        """Returns each weight's marginal log density, a Student-t. A group is not independent."""
        constant = math.lgamma(self.alpha + 0.5) - math.lgamma(self.alpha)
        constant -= math.log(2 * math.pi * self.beta) / 2
        return constant - (self.alpha + 0.5) * ops.log1p(ops.square(weights) / (2 * self.beta))

    def _group_axes(self, weights: Tensor) -> list[int] | None:
        rank = len(weights.shape)
        return list(range(rank - 1)) if self.per == "unit" and rank > 1 else None

    def _log_density(self, weights: Tensor, free: Tensor | None) -> Tensor:
        axis, free = self._group_axes(weights), ops.ones_like(weights) if free is None else free
        count, squares = ops.sum(free, axis), ops.sum(free * ops.square(weights), axis)
        return -ops.sum((self.alpha + count / 2) * ops.log1p(squares / (2 * self.beta)))

    def _best_variance(self, sums: Sums) -> Tensor:
        # ŝ is optimal, so holding it still gives the gradient of the joint objective.
        return ops.stop_gradient((sums.moment + 2 * self.beta) / (sums.size + 2 * self.alpha + 2))

    def _kl(self, q: MeanField, noise: Callable[[], Tensor]) -> Tensor:
        sums = q.sums(self._group_axes(q.mean))
        return sums.gaussian_kl(self._best_variance(sums))

    def _variance(self, q: MeanField) -> Tensor:
        return self._best_variance(q.sums(self._group_axes(q.mean)))


@register
@dataclasses.dataclass
class ScaleMixture(Prior):
    """weight · N(0, stddev1²) + (1 − weight) · N(0, stddev2²).

    From Blundell et al. (2015), "Weight Uncertainty in Neural Networks". The KL has no closed
    form, and is estimated as the mean of log q(w) − log p(w) over fresh draws at every step.

    Args:
        weight: Share of the first component.
        stddev1: Standard deviation of the first component.
        stddev2: Standard deviation of the second component.
    """

    weight: float = 0.5
    stddev1: float = 1.0
    stddev2: float = 0.1

    def __post_init__(self) -> None:
        self.weight = checks.fraction("weight", self.weight)
        self.stddev1 = checks.positive("stddev1", self.stddev1)
        self.stddev2 = checks.positive("stddev2", self.stddev2)

    def _components(self) -> list[tuple[float, float]]:
        return [(self.weight, self.stddev1), (1 - self.weight, self.stddev2)]

    def log_prob(self, weights: Tensor) -> Tensor:
        parts = [math.log(w) + _normal_log_prob(weights, sd) for w, sd in self._components()]
        return ops.logsumexp(ops.stack(parts), axis=0)

    def _variance(self, q: MeanField) -> Tensor:
        return ops.convert_to_tensor(sum(w * sd**2 for w, sd in self._components()), q.mean.dtype)


def _normal_log_prob(weights: Tensor, stddev: float) -> Tensor:
    return -ops.square(weights) / (2 * stddev**2) - math.log(stddev * math.sqrt(2 * math.pi))


def as_prior(prior: Any) -> Prior:
    """Returns the `Prior` that a `prior=` argument stands for."""
    if isinstance(prior, Prior):
        return prior
    try:
        return FixedGaussian(checks.positive("prior", prior))
    except ValueError:
        checks.refuse("prior", "a standard deviation, or a Prior such as EmpiricalBayes()", prior)
