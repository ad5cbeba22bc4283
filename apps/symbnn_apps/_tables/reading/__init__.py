"""From a file or a data frame to a table, and what the text of its cells means."""
