"""Removing names from files, and nothing else."""
