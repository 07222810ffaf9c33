"""Calls to listeners, adapters and people, each stored with the change that needs it."""
