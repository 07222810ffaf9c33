"""A run's own life: its making, its end, and what people can do to it."""
