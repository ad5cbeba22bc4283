"""What people do with a tagger besides tagging: redact, review, choose text, promise a rate."""
