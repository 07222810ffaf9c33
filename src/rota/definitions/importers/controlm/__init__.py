"""Control-M: XML exports and Automation API JSON, with their calendars."""
