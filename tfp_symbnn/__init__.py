"""Posteriors for Keras 3 models, on TensorFlow Probability, behind one `predict`."""

from tfp_symbnn import _requirements  # noqa: F401
from tfp_symbnn._layers.base import set_kl
from tfp_symbnn._layers.convolution import BayesianConv1D, BayesianConv2D
from tfp_symbnn._layers.dense import BayesianDense
from tfp_symbnn._layers.einsum_dense import BayesianEinsumDense
from tfp_symbnn._layers.embedding import BayesianEmbedding
from tfp_symbnn._layers.learned_noise import LearnedNoise
from tfp_symbnn._layers.priors import EmpiricalBayes, Prior, ScaleMixture
from tfp_symbnn._layers.recurrent.gru import BayesianGRU
from tfp_symbnn._layers.recurrent.lstm import BayesianLSTM
from tfp_symbnn._objective.callbacks import KLWarmup, PosteriorLogger
from tfp_symbnn._objective.count_likelihoods import NegativeBinomialNLL, PoissonNLL
from tfp_symbnn._objective.likelihoods import (
    GaussianNLL,
    Likelihood,
    LogNormalNLL,
    StudentTNLL,
)
from tfp_symbnn._posteriors.ensemble import Ensemble
from tfp_symbnn._posteriors.laplace.fit import laplace
from tfp_symbnn._posteriors.mcmc.run import mcmc
from tfp_symbnn._posteriors.monte_carlo import MonteCarlo
from tfp_symbnn._posteriors.single_networks import PosteriorMean, draw
from tfp_symbnn._prediction.calibrate import calibrate
from tfp_symbnn._prediction.metrics import Coverage, ExpectedCalibrationError, PredictiveNLL
from tfp_symbnn._prediction.predict import Prediction, predict
from tfp_symbnn._prediction.predictive import Predictive
from tfp_symbnn._symmetry.builder import mlp
from tfp_symbnn._symmetry.conversion import make_bayesian
from tfp_symbnn._symmetry.counting import SymmetryWarning
from tfp_symbnn._symmetry.masks import symmetry_masks
from tfp_symbnn._symmetry.report import report

__all__ = [
    "BayesianConv1D",
    "BayesianConv2D",
    "BayesianDense",
    "BayesianEinsumDense",
    "BayesianEmbedding",
    "BayesianGRU",
    "BayesianLSTM",
    "Coverage",
    "EmpiricalBayes",
    "Ensemble",
    "ExpectedCalibrationError",
    "GaussianNLL",
    "KLWarmup",
    "LearnedNoise",
    "Likelihood",
    "LogNormalNLL",
    "MonteCarlo",
    "NegativeBinomialNLL",
    "PoissonNLL",
    "PosteriorLogger",
    "PosteriorMean",
    "Prediction",
    "Predictive",
    "PredictiveNLL",
    "Prior",
    "ScaleMixture",
    "StudentTNLL",
    "SymmetryWarning",
    "calibrate",
    "draw",
    "laplace",
    "make_bayesian",
    "mcmc",
    "mlp",
    "predict",
    "report",
    "set_kl",
    "symmetry_masks",
]
