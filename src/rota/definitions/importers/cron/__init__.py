"""Crontabs, as Debian's cron and cronie read them."""
