timezone: Europe/London

calendars:
  england: {holidays: GB-ENG}

locks: {ledger: 1}

jobs:
  month-end-close:
    description: Post every entity to the ledger, then consolidate
    schedule: {when: last business day of month at 22:00, calendar: england}
    locks: [ledger]
    deadline: {by: "06:00", margin: 45m}
    steps:
      - name: extract
        calls:
          - {name: bank, call: "ledger:extract_bank"}
          - {name: rates, call: "ledger:fetch_rates"}
          - {name: match, needs: [bank, rates], run: echo "matched the bank lines of $ROTA_DATE"}
      - name: post
        for_each: {csv: entities.csv, key: code, parallel: 4, description: "${{ row.name }}"}
        job: post-entity
        with: {entity: "${{ row.code }}"}
        max_starts: 3
        on:
          failed: {undo: roll-back-entity, restart: failed}
      - name: risk
        external:  # on a real site: {adapter: slurm, script: risk.sh}
          adapter: command
          start: echo "R-$ROTA_RUN_ID"
          poll: echo "value at risk of $ROTA_HANDLE is within limits"
          poll_every: 200ms
        expect: 3h
      - name: consolidate
        call: ledger:consolidate
    returns: {entities: "${{ steps.consolidate.outputs.entities }}"}

  post-entity:
    description: Post one entity
    params: {entity: string}
    run: sh post.sh "$entity" "$ROTA_DATE"
    exit_codes: {ok: [0], warning: [4]}

  roll-back-entity:
    description: Take back what was posted for one entity
    params: {entity: string}
    call: ledger:roll_back
