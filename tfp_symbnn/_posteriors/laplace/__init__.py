"""The linearised Laplace approximation around a trained model's weights."""

from tfp_symbnn._posteriors.laplace._older import blocks  # noqa: F401  (So that their files load.)
