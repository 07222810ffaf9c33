"""The REST API as a table, from which both the server and the remote client are made."""
