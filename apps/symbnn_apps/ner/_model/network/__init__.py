"""The Bayesian window network without Keras: running it, drawing from it and decoding its tags."""
