defaults:
  tags: [cards, pci]
  runbook: https://wiki.example.org/payments/cards
