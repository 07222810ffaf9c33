"""Stores definitions, and reads them back as objects."""
