"""Redaction in three steps: open a file into pieces, find what identifies, and sweep for it."""
