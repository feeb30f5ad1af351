"""The ways in which a sensor can look wrong. Each scores 1 at its alert threshold."""
