"""From mentions to the people, places and organisations that they name."""
