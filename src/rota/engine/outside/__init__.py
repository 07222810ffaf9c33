"""External runs. Each has one errand, which makes its adapter's calls one after another."""
