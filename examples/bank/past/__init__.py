"""Makes up the bank's past. It plays the real engine, so it uses more of Rota than is public."""
