"""Whatever can keep a run from starting. `order.py` has the list."""
