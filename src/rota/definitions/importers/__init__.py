"""Other schedulers' files to Rota's YAML, with a note for all that does not carry over."""
