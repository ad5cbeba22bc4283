"""From the network's draws to the probability that an entity is right."""
