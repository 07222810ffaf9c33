"""External runs. Each has one outbox entry, which makes its adapter's calls one after another."""
