"""YAML and Python files, read into the model."""
