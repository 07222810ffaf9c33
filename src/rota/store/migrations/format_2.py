"""From format 1 to format 2."""

import json
from collections.abc import Iterator
from typing import Any

from rota.model.encoding import to_json
from rota.model.unreadable import BAD_DATA
from rota.store import definition_keys
from rota.store.migrations import format_2_dates, format_2_evidence, format_2_teams
from rota.store.migrations.format_2_state import typed_state
from rota.store.transactions import Transaction

_PAGE = 1000

_NEW_TABLES = """
CREATE TABLE strays (
    run BIGINT PRIMARY KEY, root BIGINT NOT NULL, schedule TEXT NOT NULL, node BIGINT,
    gone_by DOUBLE PRECISION, told BIGINT NOT NULL
);
CREATE TABLE origin (
    seal TEXT NOT NULL, server_started DOUBLE PRECISION, last_event BIGINT,
    cluster BIGINT, timeline BIGINT, base_backup DOUBLE PRECISION
);
CREATE TABLE storms (
    key TEXT PRIMARY KEY, count BIGINT NOT NULL, last DOUBLE PRECISION NOT NULL, digest BIGINT
);
CREATE TABLE definition_keys (
    key TEXT NOT NULL, value TEXT NOT NULL, definition BIGINT NOT NULL,
    PRIMARY KEY (key, value, definition)
);
CREATE TABLE alarms (
    id BIGINT PRIMARY KEY, kind TEXT NOT NULL, job TEXT NOT NULL, date TEXT NOT NULL,
    since DOUBLE PRECISION NOT NULL, instant DOUBLE PRECISION NOT NULL,
    look_at DOUBLE PRECISION NOT NULL, run BIGINT, callee TEXT, schedule TEXT,
    raised BIGINT NOT NULL
);
CREATE INDEX alarms_due ON alarms (look_at);
CREATE INDEX alarms_run ON alarms (run, schedule, date);
ALTER TABLE nodes ADD COLUMN machine TEXT NOT NULL DEFAULT '';
ALTER TABLE nodes ADD COLUMN distance BIGINT;
ALTER TABLE accounts ADD COLUMN actor TEXT
"""

_RUN_COLUMNS = """
ALTER TABLE {table} RENAME COLUMN lane TO routing_key;
ALTER TABLE {table} ADD COLUMN rerun BIGINT;
ALTER TABLE {table} ADD COLUMN in_doubt BIGINT;
ALTER TABLE {table} ADD COLUMN revision BIGINT;
ALTER TABLE {table} ADD COLUMN release TEXT;
ALTER TABLE {table} ADD COLUMN top TEXT
"""

_EXTERNAL_RUNS = """
UPDATE live SET routing_key = 'external' || substr(routing_key, 8)
    WHERE substr(routing_key, 1, 8) = 'outside:';
DROP INDEX live_outside;
CREATE INDEX live_external ON live (queue) WHERE phase IS NOT NULL
"""

_OUTBOX = """
CREATE TABLE outbox (
    id BIGINT PRIMARY KEY, kind TEXT NOT NULL, routing_key TEXT NOT NULL, channel TEXT NOT NULL,
    run BIGINT, data TEXT NOT NULL, due DOUBLE PRECISION, node BIGINT, claim BIGINT,
    tries BIGINT NOT NULL
);
CREATE INDEX outbox_due ON outbox (due, id) WHERE due IS NOT NULL;
CREATE INDEX outbox_node ON outbox (node) WHERE node IS NOT NULL;
CREATE INDEX outbox_lines ON outbox (channel, routing_key, id) WHERE kind = 'listener';
CREATE INDEX outbox_firsts ON outbox (channel, id) WHERE kind = 'listener' AND due IS NOT NULL;
INSERT INTO outbox (id, kind, routing_key, channel, run, data, due, node, claim, tries)
    SELECT id, kind, 'external' || substr(lane, 8), line, run, data, due, node, claim, tries
    FROM errands;
DROP TABLE errands
"""

# Format 1 kept the calls that undo a pass under the negative of that pass's number.
_UNDO_CALLS = """
CREATE TABLE undo_calls (
    run BIGINT NOT NULL, pass BIGINT NOT NULL, position BIGINT NOT NULL, name TEXT NOT NULL,
    status TEXT NOT NULL, reason TEXT, child BIGINT, return_code BIGINT, outputs TEXT,
    unmet BIGINT NOT NULL, data TEXT, PRIMARY KEY (run, pass, position)
);
CREATE INDEX undo_calls_ready ON undo_calls (run, pass, status, position) WHERE status = 'ready';
INSERT INTO undo_calls
    (run, pass, position, name, status, reason, child, return_code, outputs, unmet, data)
    SELECT run, -pass, position, name, status, reason, child, return_code, outputs, unmet, data
    FROM calls WHERE pass < 0;
DELETE FROM calls WHERE pass < 0
"""

# External work in doubt may outlast the nodes. It holds up a schedule that has started nothing
# since, but an older doubt that the schedule has long gone past must not stop it now.
_STRAYS = """
INSERT INTO strays (run, root, schedule, told)
    WITH scheduled AS (
        SELECT id, schedule, started FROM runs WHERE schedule IS NOT NULL
        UNION ALL SELECT id, schedule, started FROM live WHERE schedule IS NOT NULL
    ), latest AS (
        SELECT schedule, max(id) AS id FROM scheduled WHERE started IS NOT NULL GROUP BY schedule
    )
    SELECT runs.id, latest.id, latest.schedule, 0
    FROM runs JOIN latest ON latest.id = coalesce(runs.root, runs.id)
    WHERE status = 'unknown' AND in_doubt = 1 AND phase IS NOT NULL
"""

_FILES = """
CREATE TABLE file_watches (
    schedule TEXT PRIMARY KEY, job TEXT NOT NULL, pattern TEXT NOT NULL,
    since DOUBLE PRECISION NOT NULL, surveyed BIGINT NOT NULL, looked DOUBLE PRECISION,
    problem TEXT, checked_until BIGINT NOT NULL, checked_at DOUBLE PRECISION NOT NULL
);
CREATE TABLE seen_files (
    job TEXT NOT NULL, mark TEXT NOT NULL, touched BIGINT NOT NULL, folder BIGINT NOT NULL,
    inode BIGINT NOT NULL, gone BIGINT NOT NULL, expires DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (job, mark)
);
CREATE INDEX seen_files_expiry ON seen_files (expires);
CREATE TABLE failed_files (
    first_run BIGINT PRIMARY KEY, job TEXT NOT NULL, date TEXT NOT NULL, run BIGINT NOT NULL,
    status TEXT NOT NULL
);
CREATE INDEX failed_files_date ON failed_files (job, date, status, first_run);
CREATE INDEX failed_files_run ON failed_files (run);
CREATE TABLE used_files (
    job TEXT NOT NULL, mark TEXT NOT NULL, date TEXT NOT NULL, expires DOUBLE PRECISION NOT NULL,
    run BIGINT, PRIMARY KEY (job, mark)
);
CREATE INDEX used_files_run ON used_files (run) WHERE run IS NOT NULL;
CREATE INDEX used_files_expiry ON used_files (expires);
CREATE INDEX live_rerun ON live (job, date, cause) WHERE cause = 'rerun';
CREATE INDEX live_schedule_rerun ON live (schedule, cause, id) WHERE cause = 'rerun'
"""

_JOB_DATES = """
CREATE TABLE job_dates (
    job TEXT NOT NULL, date TEXT NOT NULL, status TEXT, dropped BIGINT,
    changed DOUBLE PRECISION NOT NULL, details TEXT NOT NULL, PRIMARY KEY (job, date)
);
CREATE INDEX job_dates_date ON job_dates (date);
CREATE INDEX job_dates_dropped ON job_dates (dropped) WHERE dropped IS NOT NULL;
CREATE INDEX job_dates_trouble ON job_dates (job, date) WHERE status <> 'succeeded';
CREATE TABLE firings (
    date TEXT NOT NULL, job TEXT NOT NULL, schedule TEXT NOT NULL, details TEXT NOT NULL,
    PRIMARY KEY (date, job, schedule)
);
CREATE TABLE after_waits (
    job TEXT NOT NULL, first TEXT NOT NULL, waiter TEXT NOT NULL, date TEXT NOT NULL,
    run BIGINT NOT NULL, PRIMARY KEY (run, waiter, date, job)
);
CREATE INDEX after_waits_job ON after_waits (job, date);
CREATE INDEX live_job ON live (job, date, id) WHERE parent IS NULL;
ALTER TABLE schedules ADD COLUMN adjustments TEXT;
ALTER TABLE submission_keys ADD COLUMN at DOUBLE PRECISION;
CREATE INDEX submission_keys_at ON submission_keys (at) WHERE at IS NOT NULL;
UPDATE submission_keys SET at = coalesce(
    (SELECT due FROM live WHERE id = run AND parent IS NULL),
    (SELECT due FROM runs WHERE id = run AND parent IS NULL)
)
"""

# Unfinished runs go on with the definitions that are current now.
_RELEASES = """
ALTER TABLE definitions ADD COLUMN since BIGINT NOT NULL DEFAULT 0;
ALTER TABLE definitions ADD COLUMN until BIGINT;
UPDATE definitions SET until = 0 WHERE retired IS NOT NULL;
UPDATE live SET revision = (SELECT revision FROM site);
CREATE INDEX runs_revision ON runs (revision) WHERE cause = 'rerun';
CREATE TABLE releases (
    id TEXT PRIMARY KEY, source TEXT NOT NULL, labels TEXT NOT NULL, environment TEXT,
    files BIGINT NOT NULL, size BIGINT NOT NULL
);
CREATE TABLE release_contents (
    id TEXT PRIMARY KEY, definitions BYTEA NOT NULL, members BYTEA NOT NULL
);
CREATE TABLE deployments (
    source TEXT NOT NULL, since BIGINT NOT NULL, release TEXT, environment TEXT,
    at DOUBLE PRECISION NOT NULL, actor TEXT NOT NULL, goes_back BIGINT NOT NULL,
    first_run BIGINT NOT NULL, until BIGINT, last_run BIGINT, PRIMARY KEY (source, since)
);
CREATE INDEX deployments_current ON deployments (source) WHERE until IS NULL;
CREATE TABLE pieces (
    digest TEXT PRIMARY KEY, size BIGINT NOT NULL, uses BIGINT NOT NULL,
    touched DOUBLE PRECISION NOT NULL
);
CREATE INDEX pieces_unused ON pieces (touched) WHERE uses = 0;
CREATE TABLE piece_data (digest TEXT PRIMARY KEY, data BYTEA NOT NULL);
CREATE TABLE artifacts (
    run BIGINT NOT NULL, attempt BIGINT NOT NULL, name TEXT NOT NULL, position BIGINT NOT NULL,
    size BIGINT NOT NULL, modified DOUBLE PRECISION NOT NULL, is_last BIGINT NOT NULL,
    data BYTEA NOT NULL, PRIMARY KEY (run, attempt, name, position)
)
"""


def _pages(tx: Transaction, select: str) -> Iterator[list[Any]]:
    """The rows of a query whose first column is `id`, a page at a time."""
    last = 0
    while rows := tx.rows(f"{select} AND id > ? ORDER BY id LIMIT {_PAGE}", last):
        yield rows
        last = rows[-1][0]


def _index_definitions(tx: Transaction) -> None:
    for page in _pages(tx, "SELECT id, spec FROM definitions WHERE scope = 0"):
        definition_keys.add(tx, page)


def _add_folders_to_channels(tx: Transaction) -> None:
    """A listener hears in order only the events of one channel, which now names its folder too."""
    select = "SELECT id, channel, routing_key FROM outbox WHERE kind = 'listener'"
    for page in _pages(tx, select):
        rows = [(f"{channel} {key.split(':', 3)[3]}", id) for id, channel, key in page]
        tx.update("outbox", ["channel"], ["id"], rows)


def _convert_states(tx: Transaction) -> None:
    for table in ("live", "runs"):
        select = (
            f"SELECT id, status, state FROM {table} WHERE (state IS NOT NULL OR status = 'unknown')"
        )
        for page in _pages(tx, select):
            rows = [(*_new_columns(id, status, text), id) for id, status, text in page]
            tx.update(table, ["state", "rerun", "in_doubt"], ["id"], rows)


def _new_columns(
    run: int, status: str, text: str | None
) -> tuple[str | None, int | None, int | None]:
    try:
        old = json.loads(text or "{}")
        state = typed_state(run, old)
        in_doubt = old.get("doubts") or (status == "unknown" and "acted_on" not in old)
        return to_json(state) if state else None, old.get("rerun"), 1 if in_doubt else None
    except BAD_DATA:
        # One damaged run must not keep a site from opening. It is set aside when it is next met.
        damage = {"why": "its stored state could not be upgraded", "stored": text}
        return to_json({"damage": damage}), None, 1 if status == "unknown" else None


STEPS = (
    _NEW_TABLES,
    _RUN_COLUMNS.format(table="live"),
    _RUN_COLUMNS.format(table="runs"),
    _EXTERNAL_RUNS,
    _OUTBOX,
    _RELEASES,
    _add_folders_to_channels,
    _UNDO_CALLS,
    _index_definitions,
    _convert_states,
    _STRAYS,
    _FILES,
    _JOB_DATES,
    *format_2_teams.STEPS,
    format_2_dates.fill,
    *format_2_evidence.STEPS,
)
