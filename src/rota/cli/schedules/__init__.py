"""Schedules, and the blackouts and signals that bear on them."""
