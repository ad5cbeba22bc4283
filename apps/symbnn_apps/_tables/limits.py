"""Choices and limits that the command line needs before anything heavy is imported."""

DATE_ORDERS = ("day-first", "month-first", "year-first")
DECIMAL_MARKS = {"point": ".", "comma": ","}
MISSING_RULES = ("refuse", "drop", "fill")
UNKNOWN_RULES = ("refuse", "average")
LIKELIHOODS = ("auto", "real", "positive", "count")
MAX_SAMPLES = 10_000
MAX_STEPS = 10_000_000
MAX_SUGGESTIONS = 1_000
