"""Imported JIL starts the jobs that AutoSys would."""

from pathlib import Path

import pytest

CLOSE = (Path(__file__).parent / "samples/close.jil").read_bytes()
DAILY = "date_conditions: y  days_of_week: all"
TIMED_OUT = {"code": None, "ending": "timeout"}


def box(*members, more=""):
    lines = (f"insert_job: {each}  box_name: box  command: x" for each in members)
    return "\n".join([f"insert_job: box  job_type: b  {more}", *lines])


def drive(virtual, found, job="box", **ends):
    virtual.client.apply(found.path)
    run = virtual.start(job)
    order = [each.job for each in virtual.drive(lambda run: ends.get(run.job, 0))]
    return order, virtual.state(run)


@pytest.mark.parametrize(
    ("condition", "runs_after"),
    [
        ("s(b)", ["ok"]),
        ("f(b)", ["failed"]),
        ("t(b)", ["killed"]),
        ("d(b)", ["ok", "failed", "killed"]),
        ("e(b) >= 3", ["failed"]),
        ("s(b) | t(b)", ["ok", "killed"]),
        ("d(b) & s(b)", ["ok"]),
        ("f(b) & s(b)", []),
        ("f(a) OR f(b)", ["failed", "skipped"]),
    ],
)
def test_conditions_inside_a_box(jil, virtual, condition, runs_after):
    found = jil(box(f"c  condition: {condition}", "b  condition: s(a)", "a"))
    endings = {"ok": {}, "failed": {"b": 3}, "killed": {"b": TIMED_OUT}, "skipped": {"a": 1}}
    ran = [name for name, ends in endings.items() if "c" in drive(virtual, found, **ends)[0]]
    assert ran == runs_after


def test_a_job_in_a_box_keeps_its_own_days(jil, virtual):
    days = [f"{day}  date_conditions: 1  days_of_week: {day}" for day in ("mo", "tu")]
    found = jil(box(*days, "after  condition: d(tu)"))
    assert drive(virtual, found) == (["mo"], "succeeded")


@pytest.mark.parametrize(
    ("more", "ends", "verdict"),
    [
        ("", {"a": 1}, []),
        ("box_success: s(b)", {"a": 1}, ["succeeded"]),
        ("box_success: s(b)", {"b": 1}, ["box/box_success"]),
        ("box_failure: s(a)", {}, ["box/box_failure"]),
    ],
)
def test_a_box_ends_by_its_own_rule(jil, virtual, more, ends, verdict):
    ends = {"box/box_success": 1, "box/box_failure": 1} | ends
    order, state = drive(virtual, jil(box("a", "b", more=more)), **ends)
    assert [*order[2:], *[state] * (state != "failed")] == verdict


def test_a_need_in_a_box_that_cannot_be_opened_orders_the_boxes(jil, virtual):
    text = box(
        "late  job_type: b  term_run_time: 9",
        "early  job_type: b  term_run_time: 9",
        more=f"{DAILY}  start_times: 23:00",
    )
    found = jil(
        f"{text}\ninsert_job: b  box_name: late  command: x  condition: s(a)"
        "\ninsert_job: a  box_name: early  command: x"
    )
    assert found.paused == ["box"]
    assert drive(virtual, found, a=1) == (["a"], "failed")
    assert drive(virtual, found) == (["a", "b"], "succeeded")


def test_jobs_that_wait_for_each_other_wait_for_a_person(jil, virtual):
    found = jil(box("a  condition: s(b)", "b  condition: s(a)"))
    assert drive(virtual, found) == ([], "running")
    virtual.client.signal("b.condition")
    assert [run.job for run in virtual.drive()] == ["b"]


def test_a_time_and_a_condition_must_both_be_met(jil, virtual):
    found = jil(
        f"""
        insert_job: a  command: x  {DAILY}  start_times: 09:00
        insert_job: b  command: x  {DAILY}  start_times: 10:00  condition: s(a)
        insert_job: c  command: x  condition: f(a) | s(b)
        """
    )
    virtual.client.apply(found.path)
    seen = []
    for day, code in (("04", 0), ("05", 1)):
        for hour in ("09", "10"):
            virtual.jump_to(f"2027-01-{day} {hour}:00")
            seen.append([run.job for run in virtual.drive(lambda run, code=code: code)])
    assert seen == [["a"], ["b", "c"], ["a", "c"], []]


def fired(virtual, found, job):
    planned = virtual.client.plan("2027-01-04", "2027-01-10", found.path).firings
    return [
        f"{each.time:%d %H:%M%z}" for each in planned if (each.job, each.outcome) == (job, "run")
    ]


def test_calendars_and_zones_decide_the_days(jil, virtual):
    assert fired(virtual, jil(CLOSE), "CLOSE") == [f"0{day} 21:30+0100" for day in (4, 5, 7, 8)]
    found = jil(
        """
        insert_job: a  command: x  date_conditions: 1  run_calendar: pay  exclude_calendar: shut
        calendar: pay
        01/05/2027 07:15
        01/06/2027 07:15
        01/09/2027 07:15
        calendar: shut
        2027-01-06
        """
    )
    assert fired(virtual, found, "a") == ["05 07:15+0000", "09 07:15+0000"]


@pytest.mark.parametrize(
    ("above", "a", "b"),
    [
        ("", "condition: n(b)", "condition: n(a)"),
        ("insert_resource: db  res_type: R  amount: 3", *["resources: (db,QUANTITY=2,FREE=A)"] * 2),
        ("insert_machine: m  max_load: 100", *["machine: m  job_load: 60  priority: 1"] * 2),
    ],
)
def test_jobs_that_kept_apart_still_do(jil, virtual, above, a, b):
    found = jil(f"{above}\n" + box(f"a  {a}", f"b  {b}", "free"))
    assert found.doubts == ""
    virtual.client.apply(found.path)
    virtual.add_node(queues=("default", "m"))
    virtual.start("box")
    assert sorted(virtual.running()) == ["a", "free"]
    assert len(virtual.drive()) == 3


@pytest.mark.parametrize(
    ("members", "more", "is_idle"),
    [
        (["a", "b  condition: s(a)  box_terminator: 1", "c  condition: s(b)"], "", True),
        (["a", "d", "b  condition: s(a) & s(d)  box_terminator: 1"], "", True),
        (["a", "d", "b  condition: s(a)  box_terminator: 1"], "", False),
        (["a  box_terminator: 1", "b  condition: d(a)"], "", False),
        (["a", "b  condition: s(a)"], "box_success: s(b)", True),
        (["a", "b  condition: s(a)"], "box_success: s(a)", False),
    ],
)
def test_a_rule_for_a_boxs_end_that_changes_nothing_needs_no_review(jil, members, more, is_idle):
    assert (jil(box(*members, more=more)).doubts == "") == is_idle
