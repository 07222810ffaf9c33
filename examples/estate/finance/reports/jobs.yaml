jobs:
  trial-balance:
    after: [ledger-closed]
    call: reports:trial_balance
    artifacts: ["trial-balance-${{ date }}.csv"]
    tags: [sox]

  month-end:
    schedule: "last business day of month at 23:00"
    tags: [sox]
    steps:
      - {name: accruals, run: ../bin/step.sh accrue}
      - {name: sign-off, ask: "Close the month?"}
      - name: statements
        calls:
          - name: ${{ matrix.region }}
            matrix: {region: "${{ vars.regions }}"}
            run: [../bin/step.sh, statement, "${{ matrix.region }}"]
