# A small bank's batch. `make console` serves it, with a made-up history.
timezone: Europe/London

calendars:
  england: {holidays: GB-ENG}
  target: {holidays: ECB}

blackouts:
  maintenance:
    description: Patching the warehouse
    starts: "0 1 * * sun"
    lasts: 4h
    then: defer
    jobs: ["warehouse-*", backup]

locks:
  ledger: {description: One writer to the general ledger}
  warehouse: {units: 2, description: Loads at once}

queues:
  reports: {limit: 2, description: Heavy queries}

jobs:
  daily-close:
    description: Post every entity to the ledger, then consolidate
    schedule: {when: every business day at 22:00, calendar: england}
    locks: [ledger]
    deadline: {by: "06:00", margin: 45m}
    steps:
      - name: extract
        calls:
          - {name: statements, run: sh work.sh statements}
          - {name: trades, run: sh work.sh trades}
          - {name: rates, run: sh work.sh rates}
          - {name: match, needs: [statements, trades], run: sh work.sh breaks}
          - {name: revalue, needs: [trades, rates], run: sh work.sh positions}
          - {name: check, needs: [match, revalue], run: sh work.sh totals}
      - name: post
        for_each: {csv: ../close/entities.csv, key: code, parallel: 3, description: "${{ row.name }}"}
        job: post-entity
        with: {entity: "${{ row.code }}"}
        on:
          failed: {undo: roll-back-entity, ask: "Restart the entities that failed?", restart: failed}
      - name: consolidate
        run: sh work.sh accounts
      - name: publish
        run: sh work.sh reports
        on: {failed: continue}

  post-entity:
    description: Post one entity
    params:
      entity: {type: string, choices: [DE, GB, NO, SG, US]}
    run: sh work.sh "journals of $entity"

  roll-back-entity:
    description: Take back what was posted for one entity
    params: {entity: string}
    run: sh work.sh "reversals of $entity"

  warehouse-load:
    description: Copy the day's ledger to the warehouse
    after: [daily-close/consolidate]
    locks: [warehouse]
    run: sh work.sh rows

  regulatory-report:
    description: The daily liquidity return
    schedule: {when: every business day at 05:00, calendar: england}
    after: [{job: daily-close, date: previous}]
    wait_for: [{signal: treasury-sign-off}]
    deadline: {by: "09:00", margin: 30m}
    queue: reports
    run: sh work.sh cells

  management-pack:
    description: The figures for the morning meeting
    after: [warehouse-load, interest-accrual]
    not_before: "04:00"
    deadline: {by: "08:00", margin: 15m}
    queue: reports
    run: sh work.sh pages

  sepa-payments:
    description: Send euro payments to the clearing house
    schedule: {when: "30 6,13 * * mon-fri", calendar: target}
    retries: 1
    retry_delay: 5m
    run: sh work.sh payments

  card-feed:
    description: Fetch the card network's settlement file
    schedule: "15 */6 * * *"
    run: sh work.sh settlements

  interest-accrual:
    description: Accrue a day's interest on every account
    schedule: "0 20 * * *"
    after: [{job: interest-accrual, date: previous}]
    locks: [ledger]
    run: sh work.sh accruals

  payroll:
    description: Pay salaries
    schedule: {when: 3rd last business day of month at 10:00, calendar: england}
    steps:
      - {name: calculate, run: sh work.sh payslips}
      - {name: approve, ask: "Release this month's salaries?"}
      - {name: pay, run: sh work.sh payments}

  backup:
    description: Copy the ledger off site
    schedule: "0 2 * * *"
    run: sh work.sh blocks

  customer-statements:
    description: Print statements on request
    params:
      region: {type: string, choices: [emea, americas, asia], default: emea}
      since: {type: date, description: The first day to cover}
      batches: {type: int, default: 30, description: Each takes a second}
    queue: reports
    run: sh work.sh "statements for $region" "$batches"
