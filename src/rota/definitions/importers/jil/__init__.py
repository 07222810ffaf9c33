"""AutoSys JIL, and the calendars that autocal_asc exports."""
