"""The real engine on a virtual clock and a scratch database, running no job's body."""
