"""Turns a folder and its definitions into a release, on the machine that deploys it."""
