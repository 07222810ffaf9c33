"""The lists of the console, which share their filters and read only what a page shows."""
