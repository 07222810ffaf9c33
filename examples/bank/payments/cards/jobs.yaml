jobs:
  card-file-${{ matrix.network }}:
    matrix: &networks {network: "${{ vars.networks }}"}
    description: Take in the network's settlement file
    schedule: "0 22 * * *"
    wait_for: [{file: "${{ vars.inbox }}/${{ matrix.network }}-${{ date }}.csv"}]
    run: sh work.sh transactions

  card-clear-${{ matrix.network }}:
    matrix: *networks
    after: ["card-file-${{ matrix.network }}", fx-rates]
    expect: 25m
    run: sh work.sh transactions

  card-${{ matrix.task }}-${{ matrix.network }}:
    matrix: {task: [fees, disputes, rewards], network: "${{ vars.networks }}"}
    after: ["card-clear-${{ matrix.network }}"]
    run: [sh, work.sh, "${{ matrix.task }}"]

  card-settlement:
    description: Pay the networks what is owed for the day
    after: [{job: "card-fees-${{ matrix.network }}", matrix: *networks}]
    deadline: {by: "07:00", margin: 30m}
    retries: null
    run: sh work.sh payments
