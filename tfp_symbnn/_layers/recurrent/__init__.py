"""The Bayesian LSTM and GRU."""
