"""Turns times and signals into runs."""
