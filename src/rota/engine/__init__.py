"""The duties that move runs along. Every change of a run is written here."""
