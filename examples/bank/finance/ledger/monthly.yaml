jobs:
  month-end:
    description: Close the month that has just ended
    schedule: {when: 1st business day of month at 09:00, calendar: england}
    locks: [ledger]
    expect: 2h
    steps:
      - {name: depreciate, run: sh work.sh assets}
      - {name: sign-off, ask: "Close the month?"}
      - {name: lock-period, run: sh work.sh accounts}

  payroll:
    description: Pay the bank's own salaries
    schedule: {when: 3rd last business day of month at 10:00, calendar: england}
    tags: [sox]
    expect: 1h
    steps:
      - {name: calculate, run: sh work.sh payslips}
      - {name: approve, ask: "Release this month's salaries?"}
      - {name: pay, run: sh work.sh payments}
