"""Inputs and outputs: `source` opens and limits one, `guard` checks, `files` writes atomically."""
