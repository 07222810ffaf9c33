"""What can be wrong with definitions beyond their keys' types. `all_checks.py` runs them all."""
