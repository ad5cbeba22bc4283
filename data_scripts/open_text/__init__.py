"""The labelled text that the open taggers learn from: real, made up, and a mix of the two."""
