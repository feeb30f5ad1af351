"""The model of one sensor source."""
