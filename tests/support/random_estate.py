"""Seeded graphs of jobs for the model of job dates, edits of them, and their text for Rota."""

import json
from dataclasses import replace
from datetime import time

from support.date_rules import DAY, Estate, Job, Need, Rule

ZONES = ("UTC", "Europe/London", "America/New_York", "Asia/Tokyo")
HOURS = (0, 4, 6, 12, 18, 22, 23)  # None of them falls in the gap of a clock change.
DAILY = ("daily", "weekdays", "business")
WEEKDAYS = ("mon", "tue", "wed", "thu", "fri")


def random_estate(rng, today):
    jobs = {}
    for name in "abcdef"[: rng.randint(4, 6)]:
        is_follower = bool(jobs) and rng.random() < 0.45
        rule = None if is_follower else _rule(rng, is_first=not jobs)
        not_before = rng.choice([time(3), time(7, 30), time(21)]) if rng.random() < 0.2 else None
        jobs[name] = Job(rng.choice(ZONES), rule, _needs(rng, name, jobs, rule), not_before)
    return Estate(jobs, frozenset(today + DAY * rng.randrange(12) for _ in range(2)))


def _rule(rng, is_first):
    kind = rng.choice(DAILY if is_first else [*DAILY, *DAILY, "weekly", "weekly", "monthly"])
    return Rule(
        kind,
        rng.choice(HOURS),
        weekday=rng.randrange(5),
        offset=-1 if kind == "daily" and rng.random() < 0.3 else 0,
        has_calendar=kind in ("business", "monthly") or (kind in DAILY and rng.random() < 0.3),
        missed=rng.choice(["all", "all", "all", "latest", "skip"]),
        overlap=rng.choice(["queue", "queue", "allow"]),
    )


def _needs(rng, name, earlier, rule):
    """Each job is named at most once, so that a waiver of it means just one entry."""
    free, needs = rng.sample(sorted(earlier), len(earlier)), []
    # A job that needs a rare one is hardly ever due, which would leave little to test.
    common = [each for each in free if _is_common(earlier, each)]
    kinds = rng.choices(["same", "if_due", "previous", "week", "any"], k=rng.randint(0, 2))
    if rule is None:
        kinds.insert(0, rng.choice(["same", "same", "same", "any"]))
    for kind in kinds:
        pool = [each for each in (free if kind in ("if_due", "week") else common) if each in free]
        if not pool:
            continue
        if kind == "any" and len(pool) < 2:
            kind = "same"
        jobs = tuple(pool[: 2 if kind == "any" else 1])
        statuses = ["succeeded"] * 5 + ["done"]
        if kind == "same" and rule is None:
            statuses.append("failed")
        needs.append(Need(kind, jobs, "succeeded" if kind == "any" else rng.choice(statuses)))
        free = [each for each in free if each not in jobs]
    made = {**earlier, name: Job("UTC", rule, tuple(needs))}
    if rng.random() < 0.2 and _is_common(made, name):
        needs.append(Need("previous", (name,)))
    return tuple(needs)


def _is_common(jobs, name):
    job = jobs[name]
    is_daily = job.rule is None or job.rule.kind in DAILY
    return is_daily and all(need.status != "failed" for need in job.needs)


def random_edit(rng, history, today):
    """Gives what was edited, and the new estate. A rule keeps its period: a day, week or month."""
    estate = history[-1]
    what = rng.choice(["time", "time", "zone", "zone", "rule", "rule", "calendar", "rollback"])
    if what == "rollback":
        return what, rng.choice(history[-3:])
    if what == "calendar":
        return what, replace(estate, closed=estate.closed ^ {today + DAY * rng.randrange(3)})
    name = rng.choice([name for name, job in estate.jobs.items() if job.rule])
    job = estate.jobs[name]
    if what == "zone":
        job = replace(job, zone=rng.choice(ZONES))
    elif what == "time":
        job = replace(job, rule=replace(job.rule, hour=rng.choice(HOURS)))
    else:
        job = replace(job, rule=_other_days(rng, job.rule))
    return what, replace(estate, jobs={**estate.jobs, name: job})


def _other_days(rng, rule):
    if rule.kind not in DAILY:
        return replace(rule, weekday=rng.randrange(5), from_end=rng.randint(1, 3))
    kind = rng.choice(DAILY)
    offset = rng.choice([0, -1]) if kind == "daily" else 0
    return replace(rule, kind=kind, offset=offset, has_calendar=kind == "business")


def text_of(estate):
    calendars = {"works": {"closed": sorted(str(day) for day in estate.closed)}}
    jobs = {name: _job_keys(job) for name, job in estate.jobs.items()}
    return json.dumps({"calendars": calendars, "jobs": jobs})


def _job_keys(job):
    keys = {"run": "x", "timezone": job.zone}
    if job.rule:
        keys["schedule"] = _schedule_keys(job.rule) | {"timezone": job.zone}
    if job.needs:
        keys["after"] = [_entry(need) for need in job.needs]
    if job.not_before:
        keys["not_before"] = f"{job.not_before:%H:%M}"
    return keys


def _schedule_keys(rule):
    place = ("last", "2nd last", "3rd last")[rule.from_end - 1]
    when = {
        "daily": f"0 {rule.hour} * * *",
        "weekdays": f"0 {rule.hour} * * mon-fri",
        "weekly": f"0 {rule.hour} * * {WEEKDAYS[rule.weekday]}",
        "business": f"every business day at {rule.hour:02}:00",
        "monthly": f"{place} business day of month at {rule.hour:02}:00",
    }[rule.kind]
    keys = {"when": when, "missed": rule.missed, "overlap": rule.overlap}
    if rule.offset:
        keys["date_offset"] = rule.offset
    if rule.has_calendar:
        keys["calendar"] = "works"
    return keys


def _entry(need):
    if need.kind == "any":
        return {"any": list(need.jobs)}
    more = {"if_due": {"if_due": True}, "previous": {"date": "previous"}, "week": {"dates": "week"}}
    return {"job": need.jobs[0], "status": need.status, **more.get(need.kind, {})}
