"""Conditions across boxes mean the run that AutoSys would look at. The 4th is a Monday."""

import pytest


def insert(name, attributes):
    return f"insert_job: {name}  {attributes}\n{'' if 'job_type' in attributes else 'command: x'}\n"


def timed(name, times, days="all", more=""):
    return insert(name, f'date_conditions: 1  days_of_week: {days}  start_times: "{times}"  {more}')


def member(name, box, more=""):
    return insert(name, f"box_name: {box}  {more}")


def follower(name, condition):
    return insert(name, f"condition: {condition}")


def runs_of(name, found, until, fails=()):
    assert found.doubts == ""
    return [
        each.replace(f" {name}", "") for each in found.play(until, fails) if f" {name} " in each
    ]


BOX = "job_type: b"


def test_a_job_follows_one_job_of_a_box_and_not_the_box(jil):
    text = timed("box", "22:00", more=BOX) + member("a", "box") + member("b", "box")
    found = jil(text + follower("j", "s(a)"))
    assert runs_of("j", found, "06 00:00", ["b", "05 22:00 a"]) == ["04 22:00 04"]


def test_a_morning_job_goes_by_last_night(jil):
    found = jil(timed("p", "22:00", "mo-fr") + timed("j", "02:00", more="condition: s(p)"))
    days = [each[:2] for each in runs_of("j", found, "11 03:00", ["06 22:00 p"])]
    assert days == ["05", "06", "08", "09", "10", "11"]


def test_a_job_with_other_days_counts_by_its_last_status(jil):
    found = jil(timed("p", "09:00", "mo,we,fr") + timed("j", "10:00", more="condition: s(p)"))
    days = [each[:2] for each in runs_of("j", found, "09 11:00", ["06 09:00 p"])]
    assert days == ["04", "05", "08", "09"]


def test_a_job_that_its_box_never_reached_has_no_last_success(jil):
    box = (
        timed("box", "09:00", "mo,we", BOX)
        + member("a", "box")
        + member("p", "box", "condition: s(a)")
    )
    found = jil(box + timed("j", "10:00", more="condition: s(p)"))
    assert [each[:2] for each in runs_of("j", found, "07 11:00", ["06 09:00 a"])] == ["04", "05"]


@pytest.mark.parametrize(
    ("back", "days"), [("12.00", ["04", "06"]), ("0", ["04", "06"]), ("9999", ["04", "05", "06"])]
)
def test_a_look_back_passes_over_an_old_success(jil, back, days):
    found = jil(timed("p", "09:00", "mo,we") + timed("j", "10:00", more=f"condition: s(p,{back})"))
    assert [each[:2] for each in runs_of("j", found, "06 11:00")] == days


def test_a_look_back_waits_for_tonights_run(jil):
    found = jil(timed("p", "21:00") + timed("j", "20:00", more="condition: s(p,4)"))
    assert runs_of("j", found, "05 23:00") == ["04 21:00 04", "05 21:00 05"]


def test_a_later_failure_takes_a_success_back(jil):
    found = jil(timed("p", "09:00,12:00") + timed("j", "18:00", more="condition: s(p)"))
    assert runs_of("j", found, "05 19:00", ["04 12:00 p"]) == ["05 18:00 05"]


def test_between_the_runs_of_another_job_its_status_counts_and_no_day_is_lost(jil):
    found = jil(timed("p", "09:00,15:00") + timed("j", "12:00", more="condition: s(p)"))
    fails = ["04 09:00 p", "05 09:00 p", "05 15:00 p"]
    assert runs_of("j", found, "06 16:00", fails) == ["04 15:00 04", "06 12:00 06"]


def test_a_follower_runs_after_each_run_of_the_day(jil):
    found = jil(timed("p", "10:00,12:00") + timed("q", "09:00") + follower("j", "s(p) & s(q)"))
    assert runs_of("j", found, "05 13:00", ["05 09:00 q"]) == ["04 10:00 04", "04 12:00 04"]


def test_a_follower_of_two_jobs_spans_midnight(jil):
    text = timed("p", "22:00", "mo-fr") + timed("q", "02:00", "tu-sa")
    found = jil(text + follower("j", "s(p,0) & s(q,0)"))
    assert runs_of("j", found, "07 03:00", ["05 22:00 p"]) == ["05 02:00 05", "07 02:00 07"]


def test_a_follower_keeps_its_own_days(jil):
    own = "  date_conditions: 1  days_of_week: tu"
    found = jil(timed("p", "22:00") + follower("j", f"s(p){own}"))
    assert runs_of("j", found, "07 00:00") == ["05 22:00 05"]


def test_a_start_time_in_a_box_holds_on_its_own_weekday(jil):
    later = 'date_conditions: 1  days_of_week: we  start_times: "02:00"'
    found = jil(timed("box", "22:00", more=BOX) + member("j", "box", later))
    assert runs_of("j", found, "07 03:00") == ["06 02:00 05"]


def test_a_job_in_a_box_waits_for_one_in_another(jil):
    first = timed("one", "20:00", more=BOX) + member("a", "one")
    second = timed("two", "21:00", more=BOX) + member("p", "two")
    found = jil(first + second + member("j", "one", "condition: s(a) & s(p)"))
    assert runs_of("j", found, "05 23:00", ["05 21:00 p"]) == ["04 21:00 04"]


def test_either_of_two_jobs_in_the_box_will_do(jil):
    late = 'date_conditions: 1  start_times: "23:00"'
    box = timed("box", "20:00", more=BOX) + member("a", "box") + member("b", "box", late)
    found = jil(box + member("j", "box", "condition: s(a) | s(b)"))
    assert runs_of("j", found, "06 00:00", ["05 20:00 a"]) == ["04 20:00 04", "05 23:00 05"]


def test_conditions_cross_the_borders_of_inner_boxes(jil):
    text = timed("box", "20:00", more=BOX) + member("first", "box")
    text += member("left", "box", f"{BOX}  condition: s(first)") + member("right", "box", BOX)
    text += member("a", "left") + member("b", "left") + member("c", "right", "condition: s(a)")
    found = jil(text + member("last", "box", "condition: s(left)") + follower("j", "s(c)"))
    seen = found.play("06 21:00", ["05 20:00 b", "06 20:00 first"])
    ran = [{each.split()[2] for each in seen if each.endswith(day)} for day in ("04", "05", "06")]
    some = {"first", "left.start", "a", "b", "c", "right.end", "j"}
    assert (ran, found.doubts) == ([some | {"left.end", "last"}, some, {"first"}], "")


def test_a_job_waits_for_what_followed_its_last_run(jil):
    found = jil(timed("j", "20:00", more="condition: s(p)") + follower("p", "s(j)"))
    assert runs_of("j", found, "06 21:00", ["05 20:00 p"]) == ["04 20:00 04", "05 20:00 05"]


@pytest.mark.parametrize(("ending", "starts"), [({"code": 1}, 3), ({"ending": "timeout"}, 1)])
def test_a_job_is_tried_again_after_a_failure_but_not_after_its_timeout(
    jil, virtual, ending, starts
):
    virtual.client.apply(jil("insert_job: a  n_retrys: 2  term_run_time: 5  command: x").path)
    run = virtual.start("a")
    assert (len(virtual.drive(lambda _: ending)), virtual.get(run).status) == (starts, "failed")


def test_a_box_that_waits_for_a_failed_job_loses_no_date(jil, virtual):
    box = timed("box", "10:00", more=BOX) + member("j", "box", "condition: s(p)")
    assert runs_of("j", jil(timed("p", "09:00") + box), "05 11:00", ["04 09:00 p"]) == []
    virtual.client.rerun("p@2027-01-04")
    assert [str(run.date)[-2:] for run in virtual.drive() if run.job == "j"] == ["04", "05"]


WEEKDAYS = timed("p", "22:00", "mo-fr")
NIGHT = timed("box", "22:00", "mo-fr", BOX)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (WEEKDAYS + follower("j", "s(p)  date_conditions: 1  days_of_week: sa"), "a day later"),
        (NIGHT + member("j", "box", "date_conditions: 1  days_of_week: sa"), "never run"),
        (NIGHT + member("j", "box", "date_conditions: 1  start_times: 21:55"), "the next day"),
        (
            NIGHT
            + member("a", "box", "date_conditions: 1  days_of_week: fr")
            + timed("j", "23:00", "mo-fr", "condition: s(a)"),
            "leaves it out",
        ),
        (WEEKDAYS + timed("q", "09:00,15:00") + follower("j", "s(p) & s(q)"), "a later one"),
        (WEEKDAYS + timed("j", "23:00", "su", "condition: s(p,30)"), "another run"),
        (
            NIGHT
            + member("j", "box", "date_conditions: 1  start_times: 1:00  days_of_week: mo-fr"),
            "midnight",
        ),
        (
            NIGHT
            + member("a", "box", "date_conditions: 1  start_times: 1:00")
            + insert("later", f"{BOX}  condition: s(box)")
            + member("j", "later", "date_conditions: 1  days_of_week: fr"),
            "midnight",
        ),
    ],
    ids=range(8),
)
def test_where_no_one_date_is_right_it_is_paused(jil, text, words):
    found = jil(text)
    assert words in found.doubts and found.paused


def test_a_box_is_opened_within_another_that_is_opened(jil):
    text = timed("top", "20:00", more=BOX) + member("outer", "top", BOX)
    text += member("inner", "outer", f"{BOX}  date_conditions: 1  days_of_week: tu")
    found = jil(text + member("a", "inner") + follower("j", "s(a)"))
    assert runs_of("j", found, "06 21:00") == ["05 20:00 05"]


def test_a_job_that_its_box_leaves_out_is_not_done(jil):
    box = timed("box", "20:00", more=BOX) + member(
        "a", "box", "date_conditions: 1  days_of_week: tu"
    )
    assert runs_of("j", jil(box + follower("j", "d(a)")), "06 21:00", ["a"]) == ["05 20:00 05"]


@pytest.mark.parametrize(
    ("condition", "after"),
    [
        ("s(p,72)", {"job": "p", "date": "previous"}),
        ("f(p) | t(p)", {"job": "p", "status": "failed", "date": "previous"}),
    ],
)
def test_conditions_that_one_entry_says_exactly(jil, condition, after):
    first = timed("p", "21:00", "mo-fr", "term_run_time: 5")
    found = jil(first + timed("j", "20:00", "mo-fr", f"condition: {condition}"))
    assert (found.jobs["j"]["after"], found.doubts) == ([after], "")
