source: risk
team: risk
timezone: Europe/London
vars:
  desks: [rates, fx, credit, equities, commodities]
  books: [mortgages, loans, cards]
defaults:
  cwd: ..    # Each job file lies one folder below the scripts.
  expect: 10m
  timeout: 3h
  runbook: https://wiki.example.org/risk/batch
