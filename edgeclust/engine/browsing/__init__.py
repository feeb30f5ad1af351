"""The model of a browsing stream, which covers all of its clients."""
