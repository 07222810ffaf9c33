jobs:
  fx-rates:
    description: Fetch the day's closing exchange rates
    schedule: "30 18 * * *"
    retries: 3
    retry_delay: 5m
    run: sh work.sh rates

  extract-${{ matrix.product }}:
    matrix: &products {product: "${{ vars.products }}"}
    description: Take the day's movements from the ${{ matrix.product }} system
    schedule: "0 21 * * *"
    expect: 25m
    run: sh work.sh movements

  validate-${{ matrix.product }}:
    matrix: *products
    after: ["extract-${{ matrix.product }}"]
    expect: 12m
    run: sh work.sh movements

  archive-${{ matrix.product }}:
    matrix: *products
    after: ["validate-${{ matrix.product }}"]
    run: sh work.sh movements

  daily-close:
    description: Post every entity to the general ledger, then consolidate
    schedule: "30 23 * * *"
    after: [fx-rates, payments-booked, {job: "validate-${{ matrix.product }}", matrix: *products}]
    locks: [ledger]
    expect: 45m
    steps:
      - name: prepare
        calls:
          - {name: match, run: sh work.sh breaks}
          - {name: revalue, run: sh work.sh positions}
          - {name: check, needs: [match, revalue], run: sh work.sh totals}
      - name: post
        for_each:
          rows: [{code: DE}, {code: GB}, {code: NO}, {code: SG}, {code: US}]
          key: code
          parallel: 3
        job: post-entity
        with: {entity: "${{ row.code }}"}
        on:
          failed: {undo: roll-back-entity, ask: "Restart the entities that failed?", restart: failed}
      - {name: consolidate, run: sh work.sh accounts}

  post-entity:
    description: Post one entity's journals
    params: {entity: {type: string, choices: [DE, GB, NO, SG, US]}}
    expect: 10m
    run: sh work.sh "journals of $entity"

  roll-back-entity:
    description: Take back what was posted for one entity
    params: {entity: string}
    run: sh work.sh "reversals of $entity"

  interest-accrual:
    description: Accrue a day's interest on every account
    schedule: "45 23 * * *"
    after: [{job: interest-accrual, date: previous}]
    locks: [ledger]
    expect: 20m
    run: sh work.sh accruals

  ledger-backup:
    description: Copy the ledger off site
    after: [daily-close, interest-accrual]
    expect: 50m
    run: sh work.sh blocks
