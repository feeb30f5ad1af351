"""The commit-and-recover step, and the live and replay loops that drive it."""
