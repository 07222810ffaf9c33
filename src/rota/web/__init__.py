"""The server: the REST API and the console, both thin, over the operations."""
