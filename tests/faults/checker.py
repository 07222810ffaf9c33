"""Judges a site that has come to rest against each guarantee. It imports nothing of Rota's."""

from collections import Counter, defaultdict
from itertools import groupby, pairwise

from faults import date_checks, definition_checks, external_checks, listener_checks, load


def violations(seen, checks):
    """Each is `guarantee: what happened`."""
    return [f"{check.__name__}: {text}" for check in checks for text in check(seen)]


def durable(seen):
    for run, job in seen.acknowledged.items():
        if run not in seen.runs or seen.runs[run].job != job:
            yield f"run {run} of {job} was acknowledged, and is gone"
    for run in seen.bodies.keys() - seen.runs.keys():
        if seen.bodies[run]:
            yield f"run {run} did work, and is not on record"
    submitted = seen.named(*load.SIMULATED_SUBMITTED)
    keyed = Counter(r.params["n"] for r in submitted if r.cause == "manual")
    yield from (f"submission {n} made {count} runs" for n, count in keyed.items() if count > 1)


def finished(seen):
    for run in seen.runs.values():
        if not run.ended:
            yield f"run {run.id} of {run.job} is stuck {run.status}: {run.message}"
        elif run.job == "close" and run.status != "succeeded":
            yield f"chain {run.id} is {run.status} after every repair: {run.message}"


def firings(seen):
    for name, period in load.PERIODS.items():
        (added,), (retired,) = (
            [e.time for e in seen.of(None, f"schedule.{kind}") if e.schedule == name]
            for kind in ("added", "retired")
        )
        slots = [
            round((run.due - added).total_seconds() / period, 3) - earlier
            for run in seen.runs.values()
            if run.schedule == name and run.cause == "schedule"
            for earlier in range(run.count)
        ]
        owed = int((retired - added).total_seconds() // period) + 1
        wanted = range(max(owed, int(max(slots, default=-1)) + 1))  # the clock may have gone back
        if sorted(slots) != list(wanted):
            extra, missing = Counter(slots) - Counter(wanted), set(wanted) - set(slots)
            yield f"{name} has extra firings {list(extra)[:5]}, and lacks {sorted(missing)[:5]}"
    signals = sum(run.status == "succeeded" for run in seen.named("close"))
    fired = sum(run.schedule == "audit" and not run.rerun_of for run in seen.runs.values())
    if fired != signals:
        yield f"{signals} signals fired their trigger {fired} times"


def overlap(seen):
    """A firing does not start beside an earlier one, even one that is `unknown`."""
    for schedule in load.ONE_AT_A_TIME:
        runs = [run for run in seen.runs.values() if run.schedule == schedule and not run.rerun_of]
        spans = [(b.first, b.last, 1, run.id) for run in runs for b in seen.bodies.get(run.id, [])]
        yield from _over(spans, 1, f"the schedule {schedule}")


def exceptions(seen):
    """The load is sound, so whatever the engine sets aside has met a bug of the engine's own."""
    for event in seen.events:
        if event.type.endswith((".set_aside", ".broken")):
            yield f"{event.type} of {event.run or event.schedule or event.job}: {event.note}"


def once(seen):
    for run in seen.runs.values():
        bodies = seen.bodies.get(run.id, [])
        numbers = [body.attempt for body in bodies]
        if numbers != sorted(set(numbers)):
            yield f"run {run.id} began the attempts {numbers}"
        if set(numbers) - {event.data["attempt"] for event in seen.of(run.id, "run.started")}:
            yield f"run {run.id} began an attempt that was never marked started"
        if len({body.key for body in bodies}) > 1:
            yield f"run {run.id} changed its key"
        if run.job not in load.RESILIENT:
            if any(body.code != 1 for body in bodies[:-1]):
                yield f"run {run.id} of {run.job} was repeated though it had not failed"
            if len(bodies) > 1 + load.RETRIES.get(run.job, 0):
                yield f"run {run.id} of {run.job} was tried {len(bodies)} times"


def doubt(seen):
    """A crash makes `unknown` only of started runs, at most one a slot."""
    for _, together in groupby(seen.events, lambda event: event.time):
        together = list(together)
        lost = sum(event.type == "node.lost" for event in together)
        ids = [e.run for e in together if e.data.get("status") == "unknown"]
        doubted = [
            run for run in ids if seen.runs[run].job not in {*load.RESILIENT, *load.EXTERNAL}
        ]
        if len(doubted) > lost * load.SLOTS:
            yield f"{lost} lost nodes made the runs {doubted} unknown"
        yield from (f"run {n} is unknown, unstarted" for n in ids if not seen.of(n, "run.started"))


def fence(seen):
    for run in seen.runs.values():
        bodies = seen.bodies.get(run.id, [])
        for earlier, later in pairwise(bodies):
            if earlier.last > later.first:
                yield f"attempts {earlier.attempt} and {later.attempt} of run {run.id} overlapped"
        has_no_body = run.job == "close" or run.job in load.EXTERNAL
        if has_no_body or run.forced or run.status not in ("succeeded", "failed"):
            continue
        told = run.attempt, int(run.outputs.get("attempt", 0)), int(run.status == "failed")
        done = bodies and (bodies[-1].attempt, bodies[-1].attempt, bodies[-1].code)
        if told != done:
            yield f"run {run.id} has (attempt, outputs, code) {told}, but its last body had {done}"
    made = [(c.parent, c.params["n"]) for r in seen.named("tally") for c in seen.children[r.id]]
    reruns = sum(bool(c.rerun_of) for r in seen.named("tally") for c in seen.children[r.id])
    counted = seen.variables.get("tally", 0)
    if not counted == len(set(made)) == len(made) - reruns:
        yield f"{len(set(made))} units of work counted {counted} and made {len(made)} runs"


def locks(seen):
    for lock, units in load.UNITS.items():
        spans = [
            (min(b.first for b in bodies), max(b.last for b in bodies), taken[lock], run.id)
            for job, taken in load.TAKES.items()
            if lock in taken
            for run in seen.named(job)
            for bodies in _tenures(seen, run)
        ]
        for work in seen.works:
            if taken := load.TAKES.get(seen.runs[work.run].job, {}).get(lock):
                spans.append((work.first, work.last, taken, work.run))
        yield from _over(spans, units, lock)
    for lock in seen.locks:
        if lock.holders:
            yield f"{lock.name} is still held: {lock.holders}"


def _tenures(seen, run):
    """Its bodies and its calls', apart where a chain that had ended was opened again."""
    found = defaultdict(list)
    for each in (run, *seen.children[run.id]):
        made = seen.of(each.id, "run.created")[0].cursor
        ends = sum(event.cursor < made for event in seen.of(run.id, "run.finished"))
        found[ends] += seen.bodies.get(each.id, [])
    return filter(None, found.values())


def limits(seen):
    spans = []
    for run in seen.named(*load.NARROW):
        # An unknown run has left its queue, though its body may go on.
        doubted = any(e.data["status"] == "unknown" for e in seen.of(run.id, "run.finished"))
        bodies = seen.bodies.get(run.id, [])
        spans += [(b.first, b.first if doubted else b.last, 1, run.id) for b in bodies]
    yield from _over(spans, load.NARROW_LIMIT, "the queue")


def _over(spans, most, what):
    under_way = []
    for span in sorted(spans):
        under_way = [each for each in under_way if each[1] > span[0]] + [span]
        if sum(each[2] for each in under_way) > most:
            yield f"runs {[each[3] for each in under_way]} had {what} at once"


def chains(seen):
    for chain in seen.named("close"):
        calls = seen.children[chain.id]
        parts = [call for call in calls if call.job == "part"]
        joins = [call for call in calls if call.job == "join" and not call.rerun_of]
        if chain.status != "succeeded":
            continue
        if len(joins) != 1:
            yield f"chain {chain.id} has {len(joins)} joins"
            continue
        if (good := sum(part.status == "succeeded" for part in parts)) != 2:
            yield f"chain {chain.id} posted {good} parts of 2"
        worked = max((b.last for part in parts for b in seen.bodies.get(part.id, [])), default=0)
        if any(body.first < worked for body in seen.bodies.get(joins[0].id, [])):
            yield f"chain {chain.id} joined before its parts had ended"
        failed = sum(part.status == "failed" and not part.rerun_of for part in parts)
        undone = sum(call.job == "undo" and not call.rerun_of for call in calls)
        if not failed <= undone <= len(parts) - good:
            yield f"chain {chain.id} undid {undone} calls, where {failed} had failed"
        # The events of one transaction share their time.
        ends = {e.time for part in parts for e in seen.of(part.id, "run.finished")}
        if seen.of(joins[0].id, "run.created")[0].time not in ends:
            yield f"chain {chain.id} ended a step and began the next in two transactions"


def stream(seen):
    if seen.followed != seen.events:
        missed = {e.cursor for e in seen.events} - {e.cursor for e in seen.followed}
        yield f"a follower heard another history, and missed {sorted(missed)[:5]}"
    for run in seen.runs.values():
        endings = [event.data["status"] for event in seen.of(run.id, "run.finished")]
        if len(seen.of(run.id, "run.created")) != 1 or (run.ended and endings[-1:] != [run.status]):
            yield f"the events of run {run.id} do not tell how it came to be {run.status}"
        if run.job != "close" and set(endings[: -1 - run.forced]) - {"unknown"}:
            yield f"run {run.id} ended {endings}"


CHECKS = [
    durable,
    finished,
    firings,
    overlap,
    exceptions,
    once,
    doubt,
    fence,
    locks,
    limits,
    chains,
    stream,
]
SIMULATED_CHECKS = (
    CHECKS
    + external_checks.CHECKS
    + listener_checks.CHECKS
    + definition_checks.CHECKS
    + date_checks.CHECKS
)
