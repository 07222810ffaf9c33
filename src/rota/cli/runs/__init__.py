"""Starting, reading, steering and repairing runs."""
