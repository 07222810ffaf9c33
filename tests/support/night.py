"""A night of two teams that is going wrong, for the console's day, map and forms."""

from support.dates import MON, play

_FILES = {
    "finance/feeds/jobs.yaml": """
        team: finance
        jobs:
          extract: {schedule: "0 22 * * *", run: x, expect: 10m, tags: feed}
          rates: {schedule: "0 22 * * *", run: x, expect: 10m, tags: feed}
          tidy: {schedule: "0 21 * * *", run: x, expect: 10m}
          fx: {schedule: "0 22 * * *", run: x, expect: 10m, wait_for: {signal: fx-in}}
        """,
    "finance/close/jobs.yaml": """
        team: finance
        jobs:
          load:
            after: [extract, rates]
            params: {mode: {default: quick}}
            run: x
            expect: 2h
            runbook: https://example.org/load
          books: {after: [load], run: x, expect: 1h, deadline: "06:00"}
          mail: {after: [books], run: x, expect: 5m}
        """,
    "risk/jobs.yaml": """
        team: risk
        jobs:
          prices: {schedule: "0 22 * * *", run: x, expect: 10m}
          exposure: {after: [prices, rates], run: x, expect: 1h, deadline: "02:00"}
        """,
}


def define(site):
    site.client.apply(*(site.write(name, text) for name, text in _FILES.items()))
    site.settle()


def go_wrong(site):
    """By 22:10 on Monday `tidy`, `extract` and `prices` have failed. Gives their runs by name."""
    site.jump_to(f"{MON} 21:00")
    play(site, "tidy")
    site.jump_to(f"{MON} 22:00")
    site.jump(600)
    play(site, "extract", "prices")
    return {run.job: run.id for run in site.runs(status="failed")}
