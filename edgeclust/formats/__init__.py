"""Payloads and recordings in, events out."""
