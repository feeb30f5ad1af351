"""The engine over recordings, and what is done with its output."""
