"""Holds a rehearsal against the runs that another scheduler has recorded."""
