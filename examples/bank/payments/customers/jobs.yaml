jobs:
  standing-orders: {after: [payments-booked], expect: 18m, run: sh work.sh orders}
  direct-debits: {after: [payments-booked], expect: 30m, run: sh work.sh debits}
  balance-alerts: {after: [standing-orders, direct-debits, interest-accrual], run: sh work.sh alerts}

  unpaid-letters:
    description: Send the print house the letters about unpaid debits
    after: [direct-debits]
    run: sh work.sh letters

  marketing-extract:
    description: Spending by segment, for the marketing team
    schedule: "15 23 * * *"
    run: sh work.sh customers

  customer-statements:
    description: Print statements on request
    params:
      since: {type: date, description: The first day to cover}
      batches: {type: int, default: 30, description: Each takes a second}
    expect: 15m
    run: sh work.sh statements "$batches"
