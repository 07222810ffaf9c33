"""Moves chains on. A step's end, its handler and the next step's start are one transaction."""
