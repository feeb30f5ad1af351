"""What the engine does with a field that is more than a plain measurement, a file for each kind."""
