"""Incidents as events, and the operator's answers to them."""
