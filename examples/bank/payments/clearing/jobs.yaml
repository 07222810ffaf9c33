jobs:
  receive-${{ matrix.scheme }}:
    matrix: &schemes {scheme: "${{ vars.schemes }}"}
    description: Collect the day's ${{ upper(matrix.scheme) }} payments
    schedule: "0 20 * * *"
    run: sh work.sh payments

  screen-${{ matrix.scheme }}:
    matrix: *schemes
    after: ["receive-${{ matrix.scheme }}", sanctions-list]
    tags: [clearing, regulatory]
    expect: 15m
    run: sh work.sh names

  book-${{ matrix.scheme }}:
    matrix: *schemes
    after: ["screen-${{ matrix.scheme }}"]
    locks: [payment-hub]
    retries: null    # A booking is never repeated without a person's word.
    expect: 12m
    run: sh work.sh payments

  payments-booked:
    description: Every scheme is booked, so finance can close the day
    after: [{job: "book-${{ matrix.scheme }}", matrix: *schemes}]
    deadline: {by: "23:30", margin: 20m}
    run: sh work.sh totals

  nostro-${{ matrix.currency }}:
    matrix: &currencies {currency: [chf, eur, jpy, usd]}
    description: Reconcile our ${{ upper(matrix.currency) }} account with the correspondent's statement
    after: [payments-booked]
    not_before: "23:30"
    expect: 14m
    run: sh work.sh entries

  nostro-breaks:
    description: List what did not reconcile, for the morning
    after: [{job: "nostro-${{ matrix.currency }}", matrix: *currencies}]
    run: sh work.sh breaks

  sepa-outgoing:
    description: Send euro payments to the clearing house
    schedule: {when: "30 7,13 * * mon-fri", calendar: target}
    steps:
      - {name: collect, run: sh work.sh payments}
      - {name: send, retries: null, run: sh work.sh payments}

  manual-payment:
    description: Make one payment outside the usual runs
    params: {reference: string, amount: {type: int, description: In pounds}}
    approve: [submit, set-ok]
    retries: null
    run: sh work.sh "checks of $reference"
