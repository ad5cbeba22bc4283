"""The largest inputs and settings that the tagger takes. Raw text to tag has no limit."""

MAX_LINE_CHARACTERS = 100_000  # In a CoNLL or vector file.
MAX_TOKEN_CHARACTERS = 5_000  # In a CoNLL file.
MAX_SENTENCE_TOKENS = 20_000  # In a CoNLL file.
MAX_COLUMNS = 100
MAX_LABELS = 200
MAX_SAMPLES = 1_000
MAX_BATCH_TOKENS = 200_000
MAX_EPOCHS = 1_000
MAX_VECTOR_WIDTH = 4_096
MAX_REDACTED_BYTES = 50_000_000  # In one file of plain text.
MAX_SELECTED = 10_000
MAX_JOBS = 64
