calendars:
  england: {holidays: GB-ENG}
locks:
  ledger: {description: One writer to the general ledger}
  warehouse: {units: 2, description: Loads at once}
queues:
  reports: {limit: 3, description: Heavy queries}
blackouts:
  warehouse-patching:
    description: The warehouse is patched on Sunday mornings
    starts: "0 9 * * sun"
    lasts: 4h
    then: defer
    jobs: ["warehouse-*"]
