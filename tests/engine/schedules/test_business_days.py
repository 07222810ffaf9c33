import random
from datetime import date, timedelta

import pytest

import rota

from support.virtual import instant


def define(site, schedule, more=""):
    return site.define(f"""
        calendars: {{c: {{closed: {{2027-01-05: Feast}}}}}}
        {more}
        jobs: {{a: {{run: x, schedule: {{{schedule}}}}}}}
    """)


def live_through(site, hours):
    for _ in range(hours):
        site.jump(3600)
        site.drive()


def told(site):
    return [
        (run.due.strftime("%d %H"), run.date.day, run.reason or run.status) for run in site.runs()
    ]


@pytest.mark.parametrize("seed", range(12))
def test_the_engine_does_what_the_plan_says(site, seed):
    chance = random.Random(seed)
    name, day = chance.choice(
        [
            ("Australia/Lord_Howe", "2027-04-01"),
            ("America/Santiago", "2027-09-02"),
            ("UTC", "2027-01-02"),
        ]
    )
    first = date.fromisoformat(day)
    one, two, three, last = (first + timedelta(days) for days in (1, 2, 3, 6))
    site.now = instant(day) - 2 * 86400
    rules = ["30 2 * * *", "0 0,23 * * *", "15 */8 * * *", "every 11h", "FREQ=DAILY;BYHOUR=1"]
    rules = [*chance.sample(rules, 2), "every business day at 02:10"]
    site.define(f"""
        timezone: {name}
        calendars: {{c: {{closed: [{one}]}}}}
        blackouts:
          b: {{starts: "0 0 * * mon,thu", lasts: 3h, then: {chance.choice(["skip", "defer"])}}}
        jobs:
          a:
            run: x
            schedule:
              when: {rules[: chance.randint(1, 3)]}
              calendar: c
              on_holiday: {chance.choice(["skip", "run", "next", "previous"])}
              date_offset: {chance.choice([0, -1])}
              except: [{{from: {two} 12:00, to: {three}}}]
              start: {first}
              end: {last}
              count: {chance.choice([5, 1000])}
    """)
    planned = site.client.plan(first, last, site.folder / "jobs.yaml").firings
    assert planned == site.client.plan(first, last).firings
    for firing in planned:
        site.jump(firing.time.timestamp() - site.now)
        site.drive()
    site.jump(5 * 86400)
    site.drive()
    expected, merged = [], set()
    for each in planned:
        if each.outcome != "defer" or each.date not in merged:
            expected.append(
                (each.time.timestamp(), each.date, each.outcome == "skip" and each.reason)
            )
        merged |= {each.date} if each.outcome == "defer" else set()
    assert [
        (r.due.timestamp(), r.date, r.status == "skipped" and r.reason) for r in site.runs()
    ] == expected
    assert site.client.schedules()[0].state == "finished"


def test_a_business_schedule_drops_no_date_in_downtime(site):
    define(site, "when: 0 9 * * *, calendar: c")
    site.jump_to("2027-01-07 12:00")
    assert [run.date.day for run in site.drive()] == [4, 6, 7]
    assert site.runs(status="skipped")[0].message == "Feast"


def test_the_latest_missed_firing_is_not_a_holiday(site):
    define(site, "when: 0 9 * * *, calendar: c, missed: latest")
    site.jump_to("2027-01-05 12:00")
    assert told(site) == [("04 09", 4, "running"), ("05 09", 5, "holiday")]


def test_a_changed_calendar_moves_the_next_firing(site):
    define(site, "when: 2nd business day of month at 09:00, calendar: c")
    site.define((site.folder / "jobs.yaml").read_text().replace("2027-01-05", "2027-01-01"))
    assert site.client.schedules()[0].next.day == 5


def test_running_past_a_calendars_data_warns(site):
    (site.folder / "old.csv").write_text("2026-12-25")
    done = site.define("""
        calendars: {c: {file: old.csv}}
        jobs: {a: {run: x, schedule: {when: every 1h, calendar: c}}}
    """)
    site.settle()
    assert "after 2026-12-31" in done.warnings[0]
    assert site.client.plan("2027-01-04", "2027-01-04").warnings
    assert "calendar.exhausted" in [event.type for event in site.client.history(1)]


def test_a_fixed_delay_counts_from_the_end(site):
    define(site, "when: 1h after last run, count: 2")
    site.settle()
    site.jump(3 * 3600)
    site.end(1)
    live_through(site, 3)
    assert told(site) == [("04 08", 4, "succeeded"), ("04 12", 4, "succeeded")]
    assert site.client.schedules()[0].state == "finished"


def test_a_run_that_cannot_start_in_time_is_skipped(site):
    define(site, "when: 0 9 * * *, too_late: 10m")
    site.add_node(queues=["other"])
    site.jump(3600)
    site.jump(600)
    assert site.state(1) == "skipped/too_late"


def test_a_pause_is_not_downtime_and_replays_once(site):
    define(site, "when: 0 9 * * *, missed: all")
    site.client.pause("a")
    site.now = instant("2027-01-07 08:00")
    site.client.resume("a", replay=True)
    site.drive()
    assert [(run.cause, run.reason, run.count, run.date.day) for run in site.runs()] == [
        ("schedule", "paused", 3, 6),
        ("replay", None, 1, 6),
    ]
    with pytest.raises(rota.StateError, match="is active"):
        site.client.resume("a")
    site.client.pause("a")
    site.client.resume("a", replay=True)
    assert len(site.runs()) == 2


def test_run_time_edits_last_until_the_entry_changes(site):
    define(site, "when: 0 9 * * *")
    site.client.pause("a")
    week = {"from": "2027-02-01", "to": "2027-02-08"}
    site.client.change_filters("a", add=[week, {"from": "2027-03-01", "to": "2027-03-02"}])
    site.client.change_filters("a", remove=[{"from": "1 March 2027", "to": "2 March 2027"}])
    site.client.change_schedule("a", when="0 10 * * *", description="Late one")
    define(site, "when: 0 9 * * *")
    (found,) = site.client.schedules(state="paused", description="late", owner="ann")
    assert (found.next.hour, found.definition["except"]) == (10, [week])
    define(site, "when: 0 11 * * *")
    found = site.client.get_schedule("a")
    assert (found.state, found.next.hour) == ("paused", 11)


def test_removing_a_schedule_leaves_its_run_until_that_is_canceled(site):
    site.define("jobs: {a: {run: x}}")
    site.client.add_schedule("a", name="s", when="every 1m")
    with pytest.raises(ValueError, match="exists already"):
        site.client.add_schedule("a", name="s", when="every 2m")
    site.settle()
    site.client.remove_schedule("s")
    site.jump(120)
    assert site.runner.stops == [] and site.client.cancel_runs_of("s") == [1]
    with pytest.raises(LookupError):
        site.client.pause("s")


def test_deferred_firings_of_one_date_become_one_run(site):
    define(
        site,
        "when: 0 * * * *",
        "blackouts: {b: {from: 2027-01-04 07:00, to: 2027-01-04 10:30, then: defer}}",
    )
    site.settle()
    live_through(site, 2)
    assert (site.state(1), site.get(1).count, len(site.runs())) == ("waiting/blackout", 3, 1)
    site.jump(1800)
    assert site.state(1) == "running"


def test_a_blackout_holds_new_work_but_not_a_chain_under_way(site):
    site.define("jobs: {a: {run: x}, c: {steps: [{name: s, job: a}, {name: t, job: a}]}}")
    chain, queued = site.start("c"), site.client.submit("a")
    site.client.add_blackout("b", starts="0 8 * * *", lasts="1h")
    forced, later = site.start("a", force="urgent"), site.start("a")
    site.drive()
    states = [site.state(run) for run in (chain, forced, queued, later)]
    assert states == ["succeeded"] * 2 + ["waiting/blackout"] * 2
    with pytest.raises(ValueError, match="needs a reason"):
        site.client.release(queued)
    assert site.client.release(queued, "urgent too").status == "queued"
    site.client.change_blackout("b", lasts="2h")
    site.jump(3600)
    assert site.state(later) == "waiting/blackout" and site.client.blackouts()[0].active
    site.client.remove_blackout("b")
    assert site.state(later) == "queued"


@pytest.mark.parametrize(
    "schedule, blackout, cause",
    [
        ("when: '@daily'", "starts: '@hourly', lasts: 1h", "never closes"),
        ("when: '@daily'", "from: 2026-01-01, to: 2026-02-01", "never occurs"),
        ("when: '@daily'", "starts: '@daily', lasts: 1h, jobs: [b*]", "no job matches"),
        ("when: at 2027-01-05 00:30", "starts: '@daily', lasts: 1h", "its only firing"),
        ("when: at 2027-01-01 00:30", "starts: '@daily', lasts: 1h", "can never fire"),
        ("when: '@daily', calendar: d", "starts: '@daily', lasts: 1h", "no calendar named"),
        ("trigger: '!x'", "starts: '@daily', lasts: 1h", "true with no signal"),
        ("trigger: x && !x", "starts: '@daily', lasts: 1h", "never be true"),
        ("trigger: (x || y) && !(y || x)", "starts: '@daily', lasts: 1h", "never be true"),
        ("trigger: b:succeeded", "starts: '@daily', lasts: 1h", "no job named"),
        ("trigger: a:suceeded", "starts: '@daily', lasts: 1h", '"succeeded"'),
        ("trigger: x && (y", "starts: '@daily', lasts: 1h", "not closed"),
        ("trigger: x, when: '@daily'", "starts: '@daily', lasts: 1h", "time &&"),
    ],
)
def test_refusals(site, schedule, blackout, cause):
    with pytest.raises(rota.DefinitionError, match=cause):
        define(site, schedule, f"blackouts: {{b: {{{blackout}}}}}")


def test_a_first_firing_in_a_blackout_warns(site):
    done = define(site, "when: '@daily'", "blackouts: {b: {starts: 0 0 * * tue, lasts: 1h}}")
    assert "would skip its first firing" in done.warnings[0]


def test_a_plan_that_is_too_long_is_refused(site):
    define(site, "when: every 1s")
    with pytest.raises(ValueError, match="more than 100,000"):
        site.client.plan("2027-01-01", "2037-01-01")


def test_expressions_know_calendars(site):
    site.define("""
        calendars: {c: {closed: [2027-01-05]}}
        jobs: {a: {run: [x, "${{ add_business_days(date, 1, 'c') }}"]}}
    """)
    site.start("a")
    assert site.runner.attempts[0].body.argv == ("x", "2027-01-06")


def test_the_log_level_changes_at_run_time(site):
    site.define("jobs: {a: {run: x}}")
    site.client.set_log_level("a", "ERROR")
    site.define("jobs: {a: {run: x}}")
    site.end(run := site.start("a"), 1)
    assert site.runner.begun[0].body.log_level == "error"
    assert [e.type for e in site.client.history(run, at_log_level=True)] == [
        "run.created",
        "run.finished",
    ]


def test_the_live_plan_keeps_to_a_count_that_began_today(site):
    define(site, "when: '@hourly', count: 3")
    for _ in range(2):
        planned = site.client.plan("2027-01-04", "2027-01-05").firings
        assert [each.time.hour for each in planned] == [8, 9, 10]
        live_through(site, 1)


@pytest.mark.parametrize(
    "when, planned, happened",
    [
        ("0 9 * * *", ["too_late"], ["too_late"]),
        ("0 9,10 * * *", ["too_late", "blackout"], ["succeeded"]),
    ],
)
def test_a_deferred_firing_is_too_late_by_its_own_time(site, when, planned, happened):
    freeze = "blackouts: {b: {from: 2027-01-04 08:30, to: 2027-01-04 11:00, then: defer}}"
    define(site, f"when: '{when}', too_late: 90m", freeze)
    assert [e.reason for e in site.client.plan("2027-01-04", "2027-01-04").firings] == planned
    live_through(site, 4)
    assert [outcome for *_, outcome in told(site)] == happened


@pytest.mark.parametrize(
    "schedule, more, cause",
    [
        ("when: '@daily', start: 2020-01-01, count: 3", "", "can never fire"),
        ("when: 1h after last run, calendar: c, on_holiday: previous", "", "cannot move"),
        ("trigger: x, calendar: c, on_holiday: next", "", "cannot move"),
        ("when: '@daily'", "blackouts: {b: {starts: 1h after last run, lasts: 1m}}", "no runs"),
        ("when: '@daily'", "blackouts: {b: {starts: '@daily', lasts: 0s}}", "above zero"),
    ],
)
def test_what_could_not_do_as_it_says_is_refused(site, schedule, more, cause):
    with pytest.raises(rota.InvalidError, match=cause):
        define(site, schedule, more)


@pytest.mark.parametrize(
    "keys, warning",
    [
        ({"when": "0 6 * * sun", "calendar": "c"}, "only on days that c closes"),
        ({"when": "at 2027-01-05 09:00", "calendar": "c"}, "only on days that c closes"),
        ({"when": "* * * * * ?", "calendar": "c", "start": "2027-01-05"}, None),
        ({"trigger": "a:failed || x"}, "for ever"),
        ({"trigger": "a:done && x", "timezone": None}, None),
    ],
)
def test_a_schedule_that_would_never_run_or_never_stop_gets_a_warning(site, keys, warning):
    define(site, "when: '@daily'")
    warnings = site.client.add_schedule("a", **keys).warnings
    assert [warning in each for each in warnings] == [True] * bool(warning)


def test_a_filter_is_removed_however_its_times_are_spelt(site):
    define(site, "when: '@daily', except: {from: 2027-02-01, to: 2027-02-03}")
    same = {"from": "2027-02-01 00:00", "to": "2027-02-03T01:00+01:00"}
    assert "except" not in site.client.change_filters("a", remove=[same]).definition


@pytest.mark.parametrize("rule", ["every 7d", "FREQ=WEEKLY", "0 8 * * mon"])
def test_changing_a_blackouts_length_leaves_its_starts_in_place(site, rule):
    define(site, "when: '@daily'")
    site.client.add_blackout("b", starts=rule, lasts="1h")
    for lasts in ("2h", "3h"):
        site.jump(86400)
        changed = site.client.change_blackout("b", lasts=lasts)
        assert changed.next.timestamp() == instant("2027-01-11 08:00")


def test_a_repeating_blackout_counts_from_its_from(site):
    define(
        site, "when: '@daily'", "blackouts: {b: {starts: every 3d, from: 2027-01-09, lasts: 1h}}"
    )
    for paths in ([], [site.folder / "jobs.yaml"]):
        planned = site.client.plan("2027-01-05", "2027-01-14", *paths).firings
        assert [each.date.day for each in planned if each.reason] == [9, 12]


def test_a_trigger_may_both_need_and_negate_a_name(site):
    define(site, "trigger: x && !y || y && !x")
    assert len(site.client.signal("y").runs) == 1


@pytest.mark.parametrize("rule", ["every 7d", "FREQ=WEEKLY"])
def test_a_blackout_edited_in_its_file_keeps_its_starts_until_they_change(site, rule):
    def apply(starts, lasts):
        site.now += 86400
        define(site, "when: 30 8 * * *", f"blackouts: {{b: {{starts: {starts}, lasts: {lasts}}}}}")
        return site.client.blackouts()[0].next.timestamp()

    for lasts in ("1h", "2h", "3h"):
        assert apply(rule, lasts) == instant("2027-01-12 08:00")
    file = site.folder / "jobs.yaml"
    file.write_text(file.read_text().replace("3h", "4h"))
    assert site.client.compare("2027-01-08", "2027-01-31", file).firings == []
    assert apply("every 10d", "3h") == instant("2027-01-18 08:00")


@pytest.mark.parametrize("move", ["next", "previous"])
def test_a_long_downtime_that_ends_on_a_closed_day_is_caught_up(site, move):
    site.now = instant("2027-01-07 00:00")
    define(site, f"when: every 10s, calendar: c, on_holiday: {move}, missed: latest")
    site.jump_to("2027-01-10 20:00")
    missed, *_, latest = site.runs()
    assert (latest.status, latest.due.strftime("%a %X")) == ("running", "Fri 23:59:50")
    assert (missed.reason, sum(run.count for run in site.runs())) == ("missed", 2 * 8640)
