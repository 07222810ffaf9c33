jobs:
  market-data-${{ matrix.desk }}:
    matrix: &desks {desk: "${{ vars.desks }}"}
    schedule: "0 23 * * *"
    retries: 2
    run: sh work.sh quotes

  curves-${{ matrix.desk }}:
    matrix: *desks
    after: ["market-data-${{ matrix.desk }}", fx-rates]
    expect: 15m
    run: sh work.sh points

  price-${{ matrix.desk }}:
    matrix: *desks
    description: Value every trade of the ${{ matrix.desk }} desk
    after: ["curves-${{ matrix.desk }}", validate-treasury]
    queue: grid
    expect: 40m
    run: sh work.sh trades

  var-${{ matrix.desk }}:
    matrix: *desks
    after: ["price-${{ matrix.desk }}"]
    queue: grid
    expect: 25m
    run: sh work.sh scenarios

  sensitivities-${{ matrix.desk }}:
    matrix: *desks
    after: ["price-${{ matrix.desk }}"]
    run: sh work.sh positions

  var-total:
    description: Value at risk for the whole bank
    after: [{job: "var-${{ matrix.desk }}", matrix: *desks}]
    run: sh work.sh scenarios

  stress-${{ matrix.scenario }}:
    matrix: &scenarios {scenario: [rate-shock, recession, sterling-fall, market-crash]}
    after: [var-total]
    queue: grid
    expect: 40m
    run: sh work.sh scenarios

  limits-${{ matrix.desk }}:
    matrix: *desks
    after: [var-total]
    run: sh work.sh limits

  market-risk-report:
    description: The desks may not trade until they have this
    after: [{job: "stress-${{ matrix.scenario }}", matrix: *scenarios}]
    deadline: {by: "05:00", margin: 15m}
    tags: [market-risk, regulatory]
    expect: 15m
    run: sh work.sh pages

  var-backtest:
    description: Compare the week's value at risk with what really happened
    schedule: "0 10 * * sat"
    queue: grid
    expect: 2h
    run: sh work.sh days
