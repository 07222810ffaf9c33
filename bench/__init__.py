"""The benchmark. `python -m bench --help` says how to run it, and docs/speed.md what it does."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HOME = ROOT / ".bench"


class BenchError(Exception):
    """A figure could not be taken."""
