"""`start_by` and `warn_after`: events that tell of a run's timing, and change nothing about it."""
