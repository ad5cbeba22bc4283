"""From the network's posterior to the probability that an entity is right."""
