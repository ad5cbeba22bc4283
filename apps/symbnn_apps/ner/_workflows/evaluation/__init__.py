"""`ner evaluate`: its report and plots. The measures themselves are in `_corpora/scoring.py`."""
