jobs:
  import-claim:
    description: Take in each file that a broker sends
    params: {file: string}
    schedule: {each_file: "${{ vars.inbox }}/*.csv", param: file, stable: 30s}
    run: ./step.sh import "$file"

  assess-${{ matrix.line }}:
    matrix: {line: "${{ vars.lines }}"}
    schedule: "0 19 * * mon-fri"
    retries: 2
    tags: ["${{ matrix.line }}"]
    run: [./step.sh, assess, "${{ matrix.line }}"]

  reserve-${{ matrix.line }}:
    matrix: {line: "${{ vars.lines }}"}
    after: ["assess-${{ matrix.line }}"]
    tags: ["${{ matrix.line }}"]
    run: [./step.sh, reserve, "${{ matrix.line }}"]

  pay-${{ matrix.line }}:
    matrix: {line: "${{ vars.lines }}"}
    after: ["reserve-${{ matrix.line }}", fx-rates]    # fx-rates is a job of finance.
    deadline: "07:00"
    tags: ["${{ matrix.line }}", sox]
    run: [./step.sh, pay, "${{ matrix.line }}"]

  fraud-report:
    schedule: "0 6 * * mon"
    run: ./step.sh report on fraud
