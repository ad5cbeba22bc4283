"""A trained regressor in NumPy: from the networks' outputs to distributions and intervals."""
