"""Who holds each lock, and who gets it next."""
