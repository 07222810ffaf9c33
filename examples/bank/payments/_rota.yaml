source: payments
team: payments
timezone: Europe/London
vars:
  inbox: /srv/payments/in
  schemes: [bacs, chaps, fps, sepa, swift]
  networks: [visa, mastercard, amex]
defaults:
  cwd: ..    # Each job file lies one folder below the scripts.
  expect: 6m
  timeout: 2h
  retries: 1
  retry_delay: 5m
  runbook: https://wiki.example.org/payments/batch
