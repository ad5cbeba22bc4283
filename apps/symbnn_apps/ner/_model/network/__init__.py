"""The Bayesian window network in NumPy: running it, drawing from it and decoding its tags."""
