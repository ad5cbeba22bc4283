"""A trained table model in NumPy: its draws, its diagnostics and its file."""
