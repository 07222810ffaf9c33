jobs:
  aml-${{ matrix.pattern }}:
    matrix: &patterns {pattern: [structuring, mules, high-risk-countries]}
    after: [payments-booked, card-settlement]
    expect: 35m
    run: sh work.sh accounts

  aml-cases:
    description: Open a case for each account that the night's searches flagged
    after: [{job: "aml-${{ matrix.pattern }}", matrix: *patterns}]
    run: sh work.sh cases
