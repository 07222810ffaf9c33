"""Files that arrive: the schedules that run once for each, and the looks at folders."""
