"""Training a table model: the rows held out, the networks and their recipe."""
