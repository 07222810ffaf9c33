"""Every change of a run is made here. docs/architecture.md follows one run through these files."""
