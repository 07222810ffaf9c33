source: finance
team: finance
timezone: Europe/London
vars:
  ledger: ledger-test
  regions: [north, south, east, west, wales, scotland]
defaults:
  timeout: 2h
  retries: 1
  retry_delay: 5m
  runbook: https://wiki.example.com/finance/batch
  env: {LEDGER: "${{ vars.ledger }}"}
  schedule: {calendar: england}
environments:
  test: {}
  prod:
    vars: {ledger: ledger-live}
    notify: {to: {env: FINANCE_ALERTS}}
