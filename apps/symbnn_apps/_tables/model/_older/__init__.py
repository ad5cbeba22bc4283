"""Predicting from table models of formats 1 and 2, which keep mean-field networks."""
