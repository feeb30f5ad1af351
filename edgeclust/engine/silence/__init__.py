"""Sources that have stopped reporting, alone or together."""
