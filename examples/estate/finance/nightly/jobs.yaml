jobs:
  fx-rates:
    description: Fetch the day's exchange rates
    schedule: "30 18 * * mon-fri"
    run: ../bin/step.sh fetch rates

  extract-${{ matrix.region }}:
    matrix: {region: "${{ vars.regions }}"}
    description: Take the day's sales from ${{ matrix.region }}
    schedule: "0 20 * * mon-fri"
    expect: 20m
    run: [../bin/step.sh, extract, "${{ matrix.region }}"]

  post-${{ matrix.region }}:
    matrix: {region: "${{ vars.regions }}"}
    after: [fx-rates, "extract-${{ matrix.region }}"]
    locks: [ledger]
    retries: null    # A posting is never repeated without a person's word.
    expect: 10m
    tags: [nightly, sox]
    run: [../bin/step.sh, post, "${{ matrix.region }}"]

  ledger-closed:
    after:
      - job: post-${{ matrix.region }}
        matrix: {region: "${{ vars.regions }}"}
    deadline: "06:00"
    run: ../bin/step.sh close the day
