"""The memory limit: which sources get a model, and which models stay in memory."""
