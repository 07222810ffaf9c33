calendars:
  england: {holidays: GB-ENG}
locks:
  ledger: {description: One posting at a time}
