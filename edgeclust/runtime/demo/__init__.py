"""A simulated home on a private broker."""
