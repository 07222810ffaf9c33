"""What a user can ask for. The client and the command line both come through here."""
