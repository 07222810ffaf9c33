jobs:
  ${{ matrix.statement }}-${{ matrix.entity }}:
    matrix: {statement: [balance-sheet, income], entity: "${{ vars.entities }}"}
    after: [daily-close, interest-accrual]
    expect: 10m
    run: sh work.sh lines

  trial-balance:
    description: Prove that the group's debits equal its credits
    after:
      - job: ${{ matrix.statement }}-${{ matrix.entity }}
        matrix: {statement: [balance-sheet, income], entity: "${{ vars.entities }}"}
    tags: [reporting, sox]
    artifacts: ["trial-balance-${{ date }}.csv"]
    run: sh report.sh trial-balance

  warehouse-load-${{ matrix.product }}:
    matrix: &products {product: "${{ vars.products }}"}
    after: [daily-close/consolidate]
    locks: [warehouse]
    expect: 20m
    run: sh work.sh rows

  management-pack:
    description: The figures for the morning meeting
    after: [trial-balance, {job: "warehouse-load-${{ matrix.product }}", matrix: *products}]
    deadline: {by: "08:00", margin: 30m}
    expect: 15m
    artifacts: ["management-pack-${{ date }}.csv"]
    run: sh report.sh management-pack

  liquidity-positions:
    description: Freeze the cash positions, once treasury has signed them off
    after: [validate-treasury, payments-booked]
    wait_for: [{signal: treasury-sign-off}]
    run: sh work.sh positions

  liquidity-return:
    description: The daily liquidity return to the regulator
    after: [liquidity-positions, fx-rates]
    deadline: {by: "09:00", margin: 30m}
    tags: [reporting, regulatory]
    runbook: https://wiki.example.org/finance/liquidity-return
    expect: 20m
    artifacts: ["liquidity-${{ date }}.csv"]
    run: sh report.sh liquidity

  warehouse-compact:
    description: Reclaim the week's dead rows
    schedule: "0 12 * * sun"
    locks: {warehouse: 2}
    expect: 90m
    run: sh work.sh tables
