"""Job dates: their records, what follows from their results, and people's orders for them."""
