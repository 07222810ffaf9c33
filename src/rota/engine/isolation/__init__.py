"""Lets one bad run, schedule or deadline stop only itself."""
