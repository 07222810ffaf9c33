"""Makes a small site with runs in every state, and prints it as text.

Run it when a new format is released, as CONTRIBUTING.md says.
"""

import json
import socket
import sqlite3
import tempfile
from pathlib import Path

from rota.model.attempts import LogChunk, Request
from rota.model.views import plain
from rota.store.migrations import latest_format
from rota.store.schema import SCHEMA

from support.virtual import VirtualSite

DEFINITIONS = """
    timezone: Europe/London
    calendars: {england: {holidays: GB-ENG, closed: [2027-01-06]}}
    blackouts: {freeze: {from: "2027-01-04", to: "2027-01-05", jobs: [frozen], then: defer}}
    locks: {ledger: 1}
    queues: {night: {limit: 1}}
    jobs:
      plain: {run: x, params: {region: {default: émea}}, retries: 1, retry_delay: 1h}
      frozen: {run: x}
      queued: {run: x, queue: night}
      locked: {run: x, locks: [ledger], deadline: "23:00", notify: {to: {env: HOOK}}}
      fed: {run: x, wait_for: [{signal: fx}]}
      filed: {run: x, wait_for: [{file: in.csv, stable: 0s}]}
      function: {call: "tasks:work", on_crash: retry}
      ticket: {external: {adapter: command, start: x}}
      daily: {run: x, schedule: {when: every business day at 09:00, calendar: england}}
      paused: {run: x, schedule: {when: every 1d, paused: true}}
      after: {run: x, schedule: {trigger: a && b}}
      close:
        steps:
          - name: post
            for_each: {rows: [{code: DE}, {code: NO}], key: code}
            job: function
            on: {failed: {undo: plain, ask: Again?, restart: failed}}
          - {name: last, run: x}
"""


def answer_adapter_calls(site):
    while calls := [each for each in site.runner.attempts if each.is_of_outbox]:
        answer = {"methods": ["start"], "handle": "T-1", "queue": "default"}
        site.end(calls[0].run, outputs=answer)


def live_through(site):
    site.define(DEFINITIONS)
    site.add_node(slots=20)
    client = site.client
    site.start("ticket")
    answer_adapter_calls(site)
    for ending in ("exited", "timeout", "canceled", "failed", "failed"):
        run = site.start("function")
        site.runner.reports.append(LogChunk(run, 1, 0, "out", b"posted \xc3\xa9 \xff\n"))
        site.end(run, int(ending != "exited"), ending, outputs={"rows": 42})
    client.set_ok(run, "done by hand")
    site.start("close")
    site.drive(lambda run: run.job == "function" and run.id % 2)
    site.end(site.start("locked"), ending="lost")
    site.end(site.start("plain", key="once"), 1)
    for then in ("children", "external"):
        site.runner.reports.append(Request(run := site.start("function"), 1, 1, "then", [then]))
        if then == "children":
            site.runner.reports.append(
                Request(run, 1, 2, "commit", [{}, {}, [["fed", {}, False, None]], []])
            )
        site.end(run)
    client.hold_queue("night", "down")
    for job in ("locked", "frozen", "queued", "filed", "function"):
        site.start(job)
    client.hold(client.submit("plain"))
    client.signal("a")
    client.set_variable("batch", {"n": 7})
    client.add_user("night-ops", "operator", password="an example password")
    return client.create_token("feed", "submitter", jobs=["plain"]).secret


def dump(folder):
    site = VirtualSite(f"{folder}/rota.db", Path(folder))
    token = live_through(site)
    runs = [plain(site.get(run.id)) for run in site.runs()]
    yield {"format": latest_format(), "schema": [SCHEMA], "now": site.now, "token": token}
    yield from ({"run": run} for run in runs)
    raw = sqlite3.connect(f"{folder}/rota.db")
    raw.row_factory = sqlite3.Row
    for (table,) in raw.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
        for row in raw.execute(f"SELECT * FROM {table}"):
            yield {"table": table, "row": dict(row)}


if __name__ == "__main__":
    socket.gethostname = lambda: "node"
    with tempfile.TemporaryDirectory() as made:
        for line in dump(made):
            print(json.dumps(line, default=lambda data: {"hex": data.hex()}).replace(made, "/site"))
