"""The mixed load of the fault tests, and what the checker is told about it."""

import shutil
from pathlib import Path

JOBS = """
locks: {ledger: 1, pool: 3}
queues: {narrow: {limit: 2}}
jobs:
  quick: {call: "bodies:quick", on_crash: retry, params: &n {n: {type: int, default: 0}}}
  pay:
    params: *n
    locks: [ledger]
    retries: 1
    run: |
      note() { echo "$1 $ROTA_RUN_ID $ROTA_ATTEMPT $2" >> trace; }
      note begin "$ROTA_KEY $$"; sleep 0.02
      code=$(( (ROTA_RUN_ID + ROTA_ATTEMPT) % 4 == 0 ))
      echo "attempt=$ROTA_ATTEMPT" >> "$ROTA_OUTPUT"; note end $code; exit $code
  extract: {call: "bodies:flaky", params: *n, locks: {pool: 2}, on_crash: retry, retries: 2}
  sweep: {call: "bodies:flaky", params: *n, locks: [pool, ledger], on_crash: retry}
  feed: {call: "bodies:flaky", params: *n, queue: narrow, on_crash: retry, retries: 1,
         retry_delay: 500ms}
  wire: {call: "bodies:flaky", params: *n, queue: narrow}
  report: {call: "bodies:slow", params: *n, on_crash: retry}
  tally: {call: "bodies:tally", params: *n, on_crash: retry}
  part: {call: "bodies:flaky"}
  undo: {call: "bodies:quick", on_crash: retry}
  join: {call: "bodies:quick"}
  close:
    params: *n
    locks: [pool]
    steps:
      - name: post
        calls: [{name: a, job: part}, {name: b, job: part}]
        on: {failed: {undo: undo, restart: failed}}
      - {name: join, job: join}
schedules:
  tick: {job: quick, when: every 2s, overlap: allow}
  beat: {job: wire, when: every 3s}
  audit: {job: quick, trigger: "close:succeeded", overlap: allow}
"""

# Said again, so that the checker owes nothing to Rota's reading of the file.
UNITS = {"ledger": 1, "pool": 3}
TAKES = {
    "pay": {"ledger": 1},
    "extract": {"pool": 2},
    "sweep": {"pool": 1, "ledger": 1},
    "close": {"pool": 1},
}
NARROW, NARROW_LIMIT = {"feed", "wire"}, 2
RESILIENT = {"quick", "extract", "sweep", "feed", "report", "tally", "undo"}
RETRIES = {"pay": 1, "extract": 2, "feed": 1}
PERIODS = {"tick": 2, "beat": 3}
SUBMITTED = ["pay", "extract", "sweep", "feed", "feed", "wire", "report", "tally", "close", "close"]
SLOTS = 3


def install(client, folder):
    shutil.copy(Path(__file__).with_name("bodies.py"), folder)
    (folder / "jobs.yaml").write_text(JOBS, encoding="utf-8")
    client.apply(folder / "jobs.yaml")
