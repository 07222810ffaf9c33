"""What can be wrong with definitions beyond the types of their keys. `all_checks.py` runs them all."""
