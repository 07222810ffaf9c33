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

# Only the simulation has these. It plays their commands, adapters and listeners itself.
SIMULATED_JOBS = """
blackouts:
  maintenance: {starts: "3/10 * * * * ?", lasts: 4s, jobs: [backup], then: defer}
jobs:
  transfer:
    params: &n {n: {type: int, default: 0}}
    locks: [pool]
    retries: 1
    timeout: 30s
    external: &remote
      {adapter: "remote:WithFind", poll_every: 1s, max_poll_errors: 2, call_timeout: 2s}
    listeners: ["bodies:hear_transfers"]
  telex:
    params: *n
    retries: 1
    external: {<<: *remote, adapter: "remote:WithoutFind"}
  backup: {call: "bodies:quick", params: *n, on_crash: retry}
  open: {call: "bodies:quick", schedule: 0 22 * * *}
  book: {call: "bodies:quick", after: [open]}
  match: {call: "bodies:quick", after: [open], on_crash: retry}
  sign: {call: "bodies:quick", after: [book, match]}
  survey: {call: "bodies:slow", schedule: every 3s}
schedules:
  backup: {job: backup, when: "0/2 * * * * ?", overlap: allow}
  amended:
    job: revised
    when: "0/2 * * * * ?"
    overlap: allow
    listeners: [{call: "bodies:hear_endings", on: run.finished}]
"""
EDITION = """
jobs:
  revised:
    run: [edition, "%d"]
    params: {n: {type: int, default: 0}}
    on_crash: retry
    retries: 2
    retry_delay: 1s
schedules:
  filed: {job: revised, when: "%s", overlap: allow}
"""

# Said again, so that the checker owes nothing to Rota's reading of the file.
UNITS = {"ledger": 1, "pool": 3}
TAKES = {
    "pay": {"ledger": 1},
    "extract": {"pool": 2},
    "sweep": {"pool": 1, "ledger": 1},
    "close": {"pool": 1},
    "transfer": {"pool": 1},
}
NARROW, NARROW_LIMIT = {"feed", "wire"}, 2
RESILIENT = {"quick", "extract", "sweep", "feed", "report", "tally", "undo", "backup", "revised"}
RESILIENT |= {"match"}
RETRIES = {"pay": 1, "extract": 2, "feed": 1}
PERIODS = {"tick": 2, "beat": 3}
ONE_AT_A_TIME = ["beat", "survey"]
SUBMITTED = ["pay", "extract", "sweep", "feed", "feed", "wire", "report", "tally", "close", "close"]
SLOTS = 3

SIMULATED_SUBMITTED = [*SUBMITTED, "transfer", "transfer", "transfer", "telex", "telex", "revised"]
EXTERNAL = {"transfer": True, "telex": False}  # whether its adapter has `find`
LISTENERS = {
    "bodies:hear_transfers": ("job", "transfer", "*"),
    "bodies:hear_endings": ("schedule", "amended", "run.finished"),
}
FROZEN = ["pay", "feed", "transfer", "revised"]  # by the blackout that the editor adds
MAINTENANCE, BACKUP_PERIOD = (3, 7), 2  # the window is these seconds of every ten
EDITED, EDITED_PERIODS = ["filed", "amended"], [2, 3, 5]
NEEDS = {"open": [], "book": ["open"], "match": ["open"], "sign": ["book", "match"]}
STEERED, BACKFILLED = ["2026-12-21", "2026-12-22"], ["2026-12-01", "2026-12-02", "2026-12-03"]


def install(client, folder):
    shutil.copy(Path(__file__).with_name("bodies.py"), folder)
    (folder / "jobs.yaml").write_text(JOBS, encoding="utf-8")
    client.apply(folder / "jobs.yaml")


def install_simulated(client, folder):
    install(client, folder)
    apply_edition(client, folder, 0, 2)
    shutil.copy(Path(__file__).with_name("remote.py"), folder)
    (folder / "simulated.yaml").write_text(SIMULATED_JOBS, encoding="utf-8")
    client.apply(folder / "simulated.yaml")


def apply_edition(client, folder, edition, period):
    (folder / "edition.yaml").write_text(EDITION % (edition, every(period)), encoding="utf-8")
    client.apply(folder / "edition.yaml")


def every(seconds):
    """A rule whose firings do not depend on when it was stored."""
    return f"0/{seconds} * * * * ?"
