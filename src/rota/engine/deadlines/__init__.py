"""Watches deadlines, and forecasts when work will end."""
