"""Commands for job dates."""
