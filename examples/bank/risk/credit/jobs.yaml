jobs:
  exposure-${{ matrix.book }}:
    matrix: &books {book: "${{ vars.books }}"}
    after: ["validate-${{ matrix.book }}", daily-close]
    expect: 20m
    run: sh work.sh borrowers

  ${{ matrix.model }}-${{ matrix.book }}:
    matrix: {model: [arrears, provision, risk-weights], book: "${{ vars.books }}"}
    after: ["exposure-${{ matrix.book }}"]
    expect: 30m
    run: sh work.sh borrowers

  collections-list:
    description: Whom the collections team calls today
    after: [{job: "arrears-${{ matrix.book }}", matrix: *books}]
    run: sh work.sh borrowers

  capital-ratio:
    description: The bank's capital against its credit and market risk
    after:
      - trial-balance
      - var-total
      - job: ${{ matrix.model }}-${{ matrix.book }}
        matrix: {model: [provision, risk-weights], book: "${{ vars.books }}"}
    tags: [credit-risk, regulatory]
    run: sh work.sh ratios
