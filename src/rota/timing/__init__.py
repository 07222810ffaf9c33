"""Pure: rules, clock changes, calendars, blackouts and durations."""
