"""Pure: jobs, schedules, runs, expressions and the decisions made over them."""
