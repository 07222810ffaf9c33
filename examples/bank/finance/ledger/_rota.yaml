defaults:
  tags: [ledger, sox]
  runbook: https://wiki.example.org/finance/close
