"""Reads the runs that another scheduler has recorded."""
