"""Keeps the site in order: lost nodes, stranded runs, restores and retention."""
