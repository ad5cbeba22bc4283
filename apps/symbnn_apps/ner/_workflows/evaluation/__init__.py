"""Scoring a tagger, or predictions made elsewhere, against labelled text."""
