"""Hands ready runs to a node's runner, and takes in what that reports."""
