"""Pure: rules, clock changes and durations."""
