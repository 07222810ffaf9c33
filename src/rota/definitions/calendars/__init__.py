"""Reads the holidays that a calendar names, from a country's list or from a file."""
