"""Files, the archive of a saved model, plots and errors."""
