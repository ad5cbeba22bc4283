"""The tagger's largest inputs and settings. That of a record or a line is in `_files/source.py`."""

MAX_LINE_CHARACTERS = 100_000  # In a CoNLL or vector file.
MAX_TOKEN_CHARACTERS = 5_000  # In a CoNLL file.
MAX_SENTENCE_TOKENS = 20_000  # In a CoNLL file.
MAX_COLUMNS = 100
MAX_LABELS = 200
MAX_SAMPLES = 1_000
MAX_BATCH_TOKENS = 200_000
MAX_EPOCHS = 1_000
MAX_VECTOR_WIDTH = 4_096
MAX_SELECTED = 10_000
MAX_JOBS = 64
