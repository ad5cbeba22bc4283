"""Pages on which a person checks entities."""
