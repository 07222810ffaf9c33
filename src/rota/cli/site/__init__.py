"""The site as a whole: its status, events, variables and database."""
