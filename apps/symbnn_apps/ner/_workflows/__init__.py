"""What the commands do with a tagger: tag files, evaluate, redact, review, select and promise."""
