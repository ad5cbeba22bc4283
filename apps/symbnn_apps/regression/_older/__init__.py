"""What only a regressor of an older saved format needs."""
