defaults:
  tags: [nightly]
