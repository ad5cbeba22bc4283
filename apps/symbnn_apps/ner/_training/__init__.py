"""Training a tagger, or adapting one, on labelled text."""
