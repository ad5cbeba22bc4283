"""The ELBO: likelihoods, training on several draws, and its callbacks."""
