"""Explains a run, or a date with no run, by asking the engine's own decisions."""
