"""Clustering by variable: group the clients themselves, by the nominal values that they emit."""
