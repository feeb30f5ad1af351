"""What a state file of format 1, from release 0.1.0, needs once after it is opened."""
