"""CoNLL files: a token on each line, in columns that must be told apart."""
