"""The Bayesian layers, their weights and priors, and the wrap of TFP's layer."""
