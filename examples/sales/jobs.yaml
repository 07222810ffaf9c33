# A nightly sales batch: three shops' files in, one report out. The data is made up.
timezone: Europe/London

jobs:
  nightly-sales:
    description: Total the day's sales in euros, and write the report
    schedule: "30 1 * * *"
    params:
      top: {type: int, default: 3, description: How many products the report lists}
    steps:
      - name: prepare
        run: |
          mkdir -p "out/$ROTA_DATE"
          echo "folder=out/$ROTA_DATE" >> "$ROTA_OUTPUT"
      - name: total
        calls:
          - {name: london, job: total-shop, with: {shop: london}}
          - {name: berlin, job: total-shop, with: {shop: berlin}}
          - {name: oslo, job: total-shop, with: {shop: oslo}}
      - name: report
        call: sales:write_report
        params: {folder: string}
        with: {folder: "${{ steps.prepare.outputs.folder }}"}
      - name: print
        run: [cat, "${{ steps.report.outputs.file }}"]

  total-shop:
    description: Total one shop's orders by product
    params: {shop: {choices: [london, berlin, oslo]}}
    outputs: {orders: int}
    call: sales:total_shop
    retries: 2
    retry_delay: 5s
    timeout: 10m
