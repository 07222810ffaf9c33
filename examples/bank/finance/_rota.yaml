source: finance
team: finance
timezone: Europe/London
vars:
  products: [accounts, savings, mortgages, loans, cards, treasury]
  entities: [de, gb, no, sg, us]
defaults:
  cwd: ..    # Each job file lies one folder below the scripts.
  expect: 5m
  timeout: 3h
  runbook: https://wiki.example.org/finance/batch
