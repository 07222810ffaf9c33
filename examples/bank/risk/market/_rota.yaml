defaults:
  tags: [market-risk]
  runbook: https://wiki.example.org/risk/market
