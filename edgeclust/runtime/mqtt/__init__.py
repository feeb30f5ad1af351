"""Talking to a broker through paho."""
