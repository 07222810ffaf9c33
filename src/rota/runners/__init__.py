"""Processes: commands, Python workers, their logs and their guardian."""
