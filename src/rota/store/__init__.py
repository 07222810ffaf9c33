"""SQL by concern, written once for SQLite and PostgreSQL."""
