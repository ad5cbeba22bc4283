"""What each column of a table is, and how it becomes a model's inputs or targets."""
