"""Definition files, and the jobs that they define."""
