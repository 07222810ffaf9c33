"""What the figures are held to."""

import math
from typing import NamedTuple

RATE, DELAY = "Drained a second", "Latency p50, ms"
_SLOWER = 1.25  # what "within 25%" allows a time; a rate may fall to 0.75


class Target(NamedTuple):
    """Rota's figure, or its ratio to `against`, is within the bound. A figure is a path."""

    title: str
    figure: tuple
    against: tuple | None
    least: float = -math.inf
    most: float = math.inf

    def judge(self, results):
        """Rota's figure, the other, their ratio, and whether it is met. None if not measured."""
        ours = _find(results, self.figure)
        other = _find(results, self.against) if self.against else None
        if ours is None or (self.against and not other):
            return None
        ratio = ours / other if other else None
        return ours, other, ratio, self.least <= (ours if ratio is None else ratio) <= self.most


def _find(results, path):
    workload, case, *names = path
    found = results.get(workload, {}).get(case, {}).get("figures")
    for name in names:
        found = (found or {}).get(name)
    return found


def _beside(title, workload, figure, ours, theirs, **bound):
    return Target(title, (workload, ours, figure), (workload, theirs, figure), **bound)


def _drain(title, ours, theirs, least):
    return _beside(f"Drain {title}, a second", "drain", RATE, ours, theirs, least=least)


def _grown(title, place, figure, base="empty", column="full", **bound):
    return Target(title, (*place, column, figure), (*place, base, figure), **bound)


def _limit(title, most, *figure):
    return Target(title, figure, None, most=most)


def _within(title, place, figure, other, most):
    return Target(title, (*place, figure), (*place, other), most=most)


_TRIPS, _FAR = ("trips", "rota"), ("far-node", "rota")
_CROWDS = {
    "files": "5,000 file waits",
    "deadlines": "5,000 deadlines and failures",
    "listener": "40,000 events behind a hung listener",
}
REAL = [
    _limit("Round trips for a submission", 3, *_TRIPS, "A submission"),
    _limit("Round trips for a chain's step", 5, *_TRIPS, "A chain's step"),
    _limit("Round trips for a step of fifty chains", 10, *_TRIPS, "Fifty chains' steps"),
    _within(
        "Round trips for a run, eight nodes against one",
        _TRIPS,
        "One run, with eight nodes",
        "One run, with one node",
        1.5,
    ),
    _within(
        "A chain's step beside an idle node 50 ms away, ms",
        _FAR,
        "A step beside the far node, ms",
        "A step alone, ms",
        1.5,
    ),
    _beside(
        "Jobs that log against no-op jobs, a second",
        "invoices",
        RATE,
        "rota",
        "rota-nothing",
        least=0.5,
    ),
    *(
        _within(
            f"Latency beside {what}, ms", ("crowds", f"rota-{name}"), "p50, ms", "Empty, p50, ms", 2
        )
        for name, what in _CROWDS.items()
    ),
    _limit("180 external runs over HTTP, s", 15, "http", "rota", "All ended, s"),
    _limit(
        "Peak memory while 24 jobs print 10 MB each, MB", 250, "printing", "rota-sqlite", "Peak, MB"
    ),
    _within(
        "A SQLite file after retention, MB", ("shrinking", "rota"), "After, MB", "Before, MB", 0.5
    ),
]
PEERS = [
    _drain("on SQLite, against PgQueuer", "rota-sqlite", "pgqueuer", 1),
    _drain("on PostgreSQL, against PgQueuer", "rota-postgres", "pgqueuer", 0.7),
    _drain("with the default `on_crash`, against DBOS", "rota-unknown", "dbos-sqlite", 8),
    *(
        _beside(title, workload, figure, "rota-sqlite", peer, most=most)
        for title, workload, figure, peer, most in (
            ("Submit to start, against PgQueuer, ms", "latency", "p50, ms", "pgqueuer", 1),
            ("A chain's step, against DBOS, ms", "chain", "A step, ms", "dbos-sqlite", 0.1),
            (
                "10,000 due at once, against APScheduler, p99, ms",
                "herd",
                "p99, ms",
                "apscheduler",
                0.125,
            ),
        )
    ),
]
_OTHERS = [
    _drain("on PostgreSQL, against Oban", "rota-postgres", "oban", 1),
    _drain("on PostgreSQL, against Procrastinate", "rota-postgres", "procrastinate", 1),
    _drain("on PostgreSQL, against DBOS", "rota-postgres", "dbos-postgres", 1),
    _drain("on PostgreSQL, against Huey on SQLite", "rota-postgres", "huey", 1),
    _beside(
        "Commands against bare spawning, a second", "commands", RATE, "rota", "bare", least=0.5
    ),
    _limit("Idle node, PSS, MB", 80, "idle", "rota", "PSS, MB"),
    _limit("Idle node, % of a core", 1, "idle", "rota", "% of a core"),
    _limit("`rota runs`, s", 0.4, "startup", "rota", "`rota runs`, s"),
    _limit("Empty database to first job done, s", 1.5, "startup", "rota", "First job done, s"),
    _limit("Watching 10,000 external runs, PSS, MB", 200, "external", "rota", "PSS, MB"),
    _limit("Watching 100,000 old files, % of a core", 5, "inbox", "rota", "% of a core"),
    _limit("The console's slowest page, p95, ms", 200, "console", "rota", "Slowest page p95, ms"),
    _limit("A small team's slowest page, p95, ms", 200, "teams", "rota", "Slowest page p95, ms"),
    *(
        _limit(
            f"Slowest page of {jobs} jobs, p95, ms",
            most,
            "whole-estate",
            "rota",
            size,
            "Slowest page p95, ms",
        )
        for jobs, most, size in (("2,000", 300, "tenth"), ("20,000", 2000, "full"))
    ),
    *(
        _limit(f"Short runs stuck, {kind}", 0, "mix", case, "Short runs that took longer")
        for kind, case in (("two jobs", "rota-two-jobs"), ("one job", "rota-one-job"))
    ),
]


def others(results):
    return [*_OTHERS, *_growth(results)]


def _growth(results):
    apply, load = ("apply", "rota"), ("load", "rota")
    for name, suffix in (("SQLite", ""), ("PostgreSQL", "-postgres")):
        yield from _with_history(results, name, ("history", f"rota{suffix or '-sqlite'}"))
        for kind in ("schedules", "locks", "signals"):
            place, title = ("waiting", f"rota-{kind}{suffix}"), f"{name}, waiting {kind}"
            yield _limit(f"{title}: idle, % of a core", 2, *place, "full", "Idle, % of a core")
            yield from _pace(title, place, "full")
    yield _limit("Apply, s", 10, *apply, "full", "Apply, s")
    yield _grown("Apply against a tenth, s", apply, "Apply, s", "tenth", most=10 * _SLOWER)
    rehearsal = "rehearsal", "rota"
    yield _limit("Rehearsing a month, s of CPU", 30, *rehearsal, "full", "CPU, s")
    yield _grown("Rehearsing against a tenth", rehearsal, "CPU, s", "tenth", most=10 * _SLOWER)
    for figure in ("`day`, s", "`impact`, s"):
        title, estate = figure.removesuffix(", s"), ("estate", "rota")
        yield _limit(f"{title} of 2,000 dependent jobs, s", 1, *estate, "tenth", figure)
        yield _grown(f"{title} against a tenth, s", estate, figure, "tenth", most=10 * _SLOWER)
    for kind in ("commands", "functions"):
        figure = f"A link between {kind}, ms"
        yield _limit(figure, 3, "line", "rota", figure)
    yield _limit("Apply again: writes", 0, *apply, "full", "Writes again")
    for figure in ("Write-ahead log, MB", "PSS, MB"):
        yield _grown(f"Load against its first tenth: {figure}", load, figure, "tenth", most=2)


def _with_history(results, database, place):
    for title, column in ((database, "full"), (f"{database}, pruning", "full, pruning")):
        yield from _pace(title, place, column)
        names = [name for name in _find(results, (*place, column)) or () if "Query" in name]
        if pages := [_limit(name, _SLOWER, *place, column, name) for name in names]:
            missed = sum(not page.judge(results)[3] for page in pages)
            worst = max(pages, key=lambda page: page.judge(results)[0])
            yield worst._replace(
                title=f"{title}: worst of {len(pages)} queries ({missed} miss), times as long"
            )
    left = (*place, "full, pruning", "Left to prune")
    yield Target(f"{database}, pruning lasted: runs left", left, None, 1)


def _pace(title, place, column):
    yield _grown(f"{title}: drain, a second", place, RATE, column=column, least=0.75)
    yield _grown(f"{title}: latency, ms", place, DELAY, column=column, most=_SLOWER)
