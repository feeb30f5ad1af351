"""What the configuration says about single sources, hard limits included."""
